"""The route that takes a downloaded history."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Form, Request, UploadFile

from mosaic.errors import InputError
from mosaic.memory.conversation import person_key
from mosaic.memory.importers.intake import Imported
from mosaic.server.access import Kept, User

router = APIRouter(tags=["memory"])


@router.post("/memory/import")
def import_(
    user: User,
    memory: Kept,
    request: Request,
    file: UploadFile,
    speaker: Annotated[str | None, Form(description="Which sender is the person.")] = None,
    day_first: Annotated[bool | None, Form(description="For WhatsApp's dates.")] = None,
) -> Imported:
    """Add a file that `mosaic memory import` takes. It is then consolidated in the background."""
    name = file.filename or "The file"
    with TemporaryDirectory(prefix="mosaic-") as folder:
        copy = Path(folder, "upload.zip" if name.lower().endswith(".zip") else "upload")
        with copy.open("wb") as out:
            shutil.copyfileobj(file.file, out)
        try:
            done = memory.import_(user, copy, speaker=speaker, day_first=day_first)
        except InputError as error:
            error.args = (str(error).replace(str(copy), name),)
            raise
    agent = request.app.state.agent
    agent.when_idle.begin(str(person_key(user)), agent.backend)
    return done
