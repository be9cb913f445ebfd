"""Pointing at image coordinates in the app's only viewer, whose image is fitted."""


def locate_in_viewer(page, image_size, x, y):
    box = page.locator(".viewer canvas").bounding_box()
    (width, height), scale = image_size, min(box["width"] / image_size[0], box["height"] / image_size[1])
    return box["x"] + box["width"] / 2 + (x - width / 2) * scale, box["y"] + box["height"] / 2 + (
        y - height / 2
    ) * scale


def drag_in_viewer(page, image_size, start, end):
    page.mouse.move(*locate_in_viewer(page, image_size, *start))
    page.mouse.down()
    page.mouse.move(*locate_in_viewer(page, image_size, *end), steps=3)
    page.mouse.up()
