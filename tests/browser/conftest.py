import pytest

from tests.browser.offline import launched


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser
