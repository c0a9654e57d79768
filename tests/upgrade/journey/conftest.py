"""One install is built and staged for the whole session. Each test finds it old, running and gated."""

import shutil

import pytest
from filelock import FileLock
from tests.upgrade.journey.world import new_world, succeeded

from belay_upgrade.demo.scratch_install import NEW, make_upstream


@pytest.fixture(scope="session")
def upstream(tmp_path_factory, request):
    """Shared by the processes of a parallel run."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if hasattr(request.config, "workerinput") else base
    with FileLock(shared / "upstream.lock"):
        if not (shared / "upstream.git").exists():
            make_upstream(shared / "upstream.git")
    return shared / "upstream.git"


@pytest.fixture(scope="session")
def staged_world(upstream, tmp_path_factory):
    root = tmp_path_factory.mktemp("world")
    with new_world(root, upstream) as world:
        world.staged = succeeded(world.look("stage", "--to", NEW, "--expect-commits", "3"), "staged")
        yield world
    shutil.rmtree(root)


@pytest.fixture
def gated_world(staged_world):
    """With or without a gateway, for tests that need none or start their own."""
    world, config = staged_world, staged_world.config.read_bytes()
    world.pass_gate()
    yield world
    world.env = dict(world.sandbox.env)  # first, so that a failed test's sabotage spoils no other test
    world.back_to_the_start()
    world.config.write_bytes(config)


@pytest.fixture
def world(gated_world):
    if not gated_world.pid:
        gated_world.start_by_hand()
    return gated_world
