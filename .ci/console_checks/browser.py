"""Chromium, and what has to hold for every page."""

from contextlib import contextmanager

# Ends a check that hangs. It is no measure of speed.
PATIENCE_MS = 60_000
DESKTOP, PHONE = {"width": 1280, "height": 940}, {"width": 390, "height": 844}
# The text that is cut off, sticks out of the window, or is squeezed into a narrow column.
UNREADABLE = """() => [...document.querySelectorAll("body *")].filter((it) => {
  const box = it.getBoundingClientRect();
  if (!it.checkVisibility() || it.matches("input, select, textarea")) return false;
  const isCut = getComputedStyle(it).display !== "inline" && it.scrollWidth > it.clientWidth + 1;
  const isSqueezed = it.textContent.trim().length > 30 && box.width < 90 && box.height > 60;
  return isCut || isSqueezed || box.right > document.documentElement.clientWidth;
}).map((it) => it.outerHTML.slice(0, 200))"""


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


class Browser:
    def __init__(self, chromium, pictures):
        self.chromium, self.pictures = chromium, pictures

    @contextmanager
    def visiting(self, url):
        """The page may not fail, break its own security policy, or load from elsewhere."""
        with self.chromium.new_context(viewport=DESKTOP, timezone_id="UTC") as context:
            page = context.new_page()
            page.set_default_timeout(PATIENCE_MS)
            requests, faults = [], []
            page.on("request", lambda request: requests.append(request.url))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda it: "Failed to load" in it.text or faults.append(it.text))
            page.goto(url)
            yield page
        assert not faults, faults
        origin = "/".join(url.split("/")[:3]) + "/"
        assert all(request.startswith(origin) for request in requests), requests

    def look(self, page, view):
        """Checks that it can be read at both widths, and takes pictures if they are wanted."""
        for device, size in [("phone", PHONE), ("desktop", DESKTOP)]:
            page.set_viewport_size(size)
            for scheme in ["dark", "light"] if self.pictures else []:
                page.emulate_media(color_scheme=scheme)
                path = self.pictures / f"{view}-{device}-{scheme}.png"
                page.screenshot(
                    path=path, full_page=True, clip={"x": 0, "y": 0, **size, "height": 2200}
                )
            unreadable = page.evaluate(UNREADABLE)
            assert not unreadable, (view, device, unreadable[:3])
