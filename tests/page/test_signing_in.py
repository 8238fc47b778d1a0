"""Sign-in lasts, and help needs neither it nor the server."""

from playwright.sync_api import expect

from mosaic.memory.backend import Backend
from mosaic.memory.store import tokens
from mosaic.server import create_app
from tests.page.conftest import Tab
from tests.processes import free_port, served


def test_a_link_outlasts_the_server_and_so_does_help(profile, device, model):
    app, port = create_app(model=model), free_port()
    with served(app, port) as url:
        link = f"{url}/#token={app.state.links.issue('ana', single_use=True)}"
        tab = Tab(profile, device, link).ready()
        assert "token" not in tab.page.url
        tab.another().ready().page.close()
        tab.menu("About you")
        is_kept = "caches.match('page/away.html').then(Boolean)"
        while not tab.page.evaluate(is_kept):
            tab.page.wait_for_timeout(50)
    app.state.links.end()

    tab.use("Get help now")
    expect(tab('#help [href="tel:116123"]')).to_be_in_viewport()
    expect(tab("#help")).to_contain_text("Beat (eating)")
    tab.is_accessible()
    tab.page.reload()
    expect(tab("h1")).to_have_text("Mosaic can’t be reached")
    expect(tab('[href="tel:116123"]')).to_be_visible()
    tab.is_accessible()

    with served(create_app(model=model), port):
        tab.page.reload()
        expect(tab("#about")).to_be_visible()
        other = tab.another().ready()
        other.menu("Sign out")
        expect(tab("#sign-in")).to_be_visible()
        assert tokens.issued(Backend().store) == []


def test_the_form_takes_a_whole_link_and_comes_back_when_it_ends(url, profile, device):
    tab, store = Tab(profile, device, url), Backend().store
    tab.type("Link or token", "wrong")
    expect(tab("#problem")).to_contain_text("doesn’t work")
    tab.is_accessible()
    tab.type("Link or token", tokens.issue(store, None))
    expect(tab("#problem")).to_contain_text("an app’s")
    token = tokens.issue(store, "ana")
    tab.type("Link or token", f" Open {url}/#token={token} ")
    tab.ready().say("I keep bees")
    assert len(tokens.issued(store)) == 2  # it was not traded for one that outlives it
    tokens.revoke(store, token)
    expect(tab("#sign-in")).to_be_visible()
    tab.holds_no("bees")
