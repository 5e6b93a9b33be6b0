"""A field that holds a file's address is no content, and prose that mentions a site is."""

import pytest

from ls_misc.collect.content import Origin


@pytest.mark.parametrize(
    "text",
    ["I bought it on example.com", "https://example.org is down again", "data: too costly"],
)
def test_prose_that_looks_partly_like_an_address_is_read(text):
    assert Origin(field="text").read({"text": text}) == text


@pytest.mark.parametrize(
    "address",
    [
        "cats/my first cat.jpg",
        "s3://pets/cats/my first cat.jpg",
        "https://example.org/cats/17",
        "/data/local-files/?d=cats/17",
        "data:image/png;base64,AAAA",
    ],
)
def test_an_address_that_may_give_the_class_away_is_not(address):
    assert Origin(field="text").read({"text": address}) is None
