// What the page needs to know of the server's settings.
import { call } from "./api.js";

let known;

export async function setup() {
  return (known ??= await call("GET", "page/setup"));
}
