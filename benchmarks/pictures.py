"""Remake the manual's screenshots in assets/pictures."""

from maxk_core.paths import ASSETS
from tests.harness import chromium, serve, settle

PICTURES = {
    "overview": "/",
    "scoreboard": "/truth?sweep=scoreboard",
    "blame": "/debugger?view=blame&scope=v",
    "bin": "/debugger?node=EQKE_other&last=30&bin=-1",
    "mistakes": "/attention",
    "graph": "/debugger?patch=against_max",
    "proof": "/proof?model=backdoor&sigma=0",
    "tour": "/tour?step=3",
}


def main() -> None:
    with serve() as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 780})
        for name, link in PICTURES.items():
            page.goto(server.url + link)
            settle(page)
            for button in page.get_by_role("button", name="Compute it").all():
                button.click()
                page.mouse.move(0, 0)  # or the chart's toolbar would show
                settle(page)
            page.wait_for_timeout(1000)  # for a scroll to the opened bin
            page.screenshot(path=ASSETS / "pictures" / f"{name}.png")
            print(f"assets/pictures/{name}.png")


if __name__ == "__main__":
    main()
