from tests.fake_studio import fake  # noqa: F401
