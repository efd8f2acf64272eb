import base64
import re
from xml.etree import ElementTree

import cv2
import numpy as np

from hpe_tf import pages

HOSTILE = '"><script>alert(1)</script>&\udcff.jpg'


def test_text_stays_text(tmp_path):
    blocks = pages.table([HOSTILE], [[HOSTILE, 1 / 3]]), pages.picture(np.zeros((4, 4, 3), np.uint8), HOSTILE)
    chart = pages.chart({HOSTILE: ([0], [0])}, HOSTILE, HOSTILE)
    pages.write_page(tmp_path / "page.html", HOSTILE, HOSTILE, pages.warning(HOSTILE), *blocks, chart)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<script" not in page
    assert page.count("&quot;&gt;&lt;script&gt;") == 13
    assert "<td>0.33</td>" in page


def test_a_picture_keeps_its_colours():
    markup = pages.picture(np.full((8, 8, 3), (200, 100, 0), np.uint8))
    jpeg = np.frombuffer(base64.b64decode(re.search('base64,([^"]+)', markup)[1]), np.uint8)
    np.testing.assert_allclose(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)[4, 4], (200, 100, 0), atol=3)


def test_a_chart_puts_points_at_their_ticks():
    svg = ElementTree.fromstring(pages.chart({"a": ([-30, 0, 20], [4, np.nan, 1]), "none": ([], [])}, "x", "y"))
    ticks = {(text.text, text.get("text-anchor")): text for text in svg.iter("text")}
    points = np.array([point.split(",") for point in next(svg.iter("polyline")).get("points").split()], float)[1:]
    expected = [
        (float(ticks[x, "middle"].get("x")), float(ticks[y, "end"].get("y"))) for x, y in (("-30", "4"), ("20", "1"))
    ]
    np.testing.assert_allclose(points, expected, atol=5)
    assert points[0, 1] < points[1, 1]
