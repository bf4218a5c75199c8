from functools import cache

import pytest

from tests.laws.worlds import WORLDS


@pytest.fixture(scope="session")
def worlds(tmp_path_factory):
    return cache(lambda kind: WORLDS[kind](tmp_path_factory.mktemp(kind)))


@pytest.fixture
def world(worlds, kind):
    return worlds(kind)


@pytest.fixture
def archive(world, tmp_path):
    with world.opened(tmp_path) as opened:
        yield opened
