"""Drives a real Blender window with simulated input. Steps are generators: each `yield` lets Blender redraw."""

import ctypes
import faulthandler
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

Steps = Iterator[None]
Pixel = tuple[float, float]


def window() -> Any:
    return bpy.context.window_manager.windows[0]


def view3d(kind: str = "WINDOW") -> tuple[Any, Any]:
    area = next(area for area in window().screen.areas if area.type == "VIEW_3D")
    return area, next(region for region in area.regions if region.type == kind)


def centre() -> Pixel:
    region = view3d()[1]
    return region.x + region.width / 2, region.y + region.height / 2


def pixel_of(point: Sequence[float]) -> Pixel:
    area, region = view3d()
    x, y = location_3d_to_region_2d(region, area.spaces.active.region_3d, point)
    return region.x + x, region.y + y


def wait(ticks: int = 3) -> Steps:
    for _ in range(ticks):
        yield


def move(at: Pixel) -> Steps:
    window().event_simulate("MOUSEMOVE", "NOTHING", x=int(at[0]), y=int(at[1]))
    yield


def press(key: str, at: Pixel | None = None, **modifiers: bool) -> Steps:
    x, y = at or centre()
    yield from move((x, y))
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=int(x), y=int(y), **modifiers)
        yield


def write(text: str) -> Steps:
    x, y = centre()
    for letter in text:
        key = "SPACE" if letter == " " else letter.upper()
        window().event_simulate(key, "PRESS", unicode=letter, x=int(x), y=int(y))
        window().event_simulate(key, "RELEASE", x=int(x), y=int(y))
    yield from wait()


def until(condition: Callable[[], object], what: str, seconds: float = 60.0) -> Steps:
    deadline = time.monotonic() + seconds
    faulthandler.dump_traceback_later(2 * seconds + 60, exit=True)  # A frozen window never comes back here.
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        yield
    faulthandler.cancel_dump_traceback_later()
    print("ok:", what, flush=True)


def draw_cheaply() -> None:
    """Do without smoothing, on which software OpenGL spends much of its time."""
    system = bpy.context.preferences.system
    system.viewport_aa, system.use_overlay_smooth_wire = "OFF", False


def open_sidebar() -> Steps:
    area, sidebar = view3d("UI")
    area.spaces.active.show_region_ui = True
    yield from wait(10)
    sidebar.active_panel_category = "Stretcher"
    area.tag_redraw()
    yield from wait()


def find_button(name: str) -> Iterator[Pixel | None]:
    """Feel down the sidebar for an operator's or a property's button. Python cannot ask where one is."""
    area, sidebar = view3d("UI")
    for down in range(30, sidebar.height, 18):
        for share in (0.25, 0.65):
            at = sidebar.x + share * sidebar.width, sidebar.y + sidebar.height - down
            yield from move(at)
            yield
            with bpy.context.temp_override(window=window(), area=area, region=sidebar):
                if name in _under_the_pointer():
                    return at
    raise AssertionError(f"the sidebar has no button for {name}")


def _under_the_pointer() -> str:
    if found := bpy.context.property:
        return str(found[1])
    if not bpy.ops.ui.copy_python_command_button.poll():
        return ""
    bpy.ops.ui.copy_python_command_button()
    return str(bpy.context.window_manager.clipboard)


def click(name: str) -> Steps:
    at = yield from find_button(name)
    yield from press("LEFTMOUSE", at)
    yield from wait()


def screenshot() -> Any:
    """Return the X screen's pixels, top row first. Blender's own screenshot is black on a virtual screen."""
    x11, pointer = ctypes.CDLL("libX11.so.6"), ctypes.c_void_p
    x11.XOpenDisplay.restype = x11.XDefaultRootWindow.restype = x11.XGetImage.restype = pointer
    display = pointer(x11.XOpenDisplay(None))
    width, height = x11.XDisplayWidth(display, 0), x11.XDisplayHeight(display, 0)
    root, all_planes, z_pixmap = pointer(x11.XDefaultRootWindow(display)), ctypes.c_ulong(-1), 2
    image = x11.XGetImage(display, root, 0, 0, width, height, all_planes, z_pixmap)
    data = ctypes.string_at(pointer.from_address(image + 16), width * height * 4)  # XImage.data
    x11.XDestroyImage(pointer(image))
    x11.XCloseDisplay(display)
    return np.frombuffer(data, np.uint8).reshape(height, width, 4)[:, :, 2::-1]


def _fail(*error: Any) -> None:
    sys.stdout.flush()
    traceback.print_exception(*error)
    sys.stderr.flush()
    os._exit(1)


def run(steps: Steps) -> None:
    """Run the steps and quit. An error in them, or in any panel, handler or operator, gives exit status 1."""

    def tick() -> float | None:
        try:
            next(steps)
        except StopIteration:
            print("ok: finished", flush=True)
            bpy.ops.wm.quit_blender()
            return None
        except BaseException:
            _fail(*sys.exc_info())
        return 0.02

    sys.excepthook = _fail
    preferences = bpy.context.preferences
    preferences.use_preferences_save = preferences.view.use_save_prompt = preferences.view.show_splash = False
    preferences.view.show_tooltips, preferences.view.render_display_type = False, "NONE"
    bpy.app.timers.register(tick, first_interval=0.5, persistent=True)
