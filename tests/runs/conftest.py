import pytest


@pytest.fixture(scope="module")
def lasting_farm(tmp_path_factory):
    from farms import Farm

    farm = Farm(tmp_path_factory.mktemp("cluster"))
    try:
        farm.connect()
        with farm.client:
            yield farm
    finally:
        farm.close()


@pytest.fixture
def farm(lasting_farm):
    lasting_farm.await_workers()
    return lasting_farm
