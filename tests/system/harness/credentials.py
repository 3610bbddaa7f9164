"""Credentials as HTTP carries them."""
import base64


def basic(pair):
    """The Authorization header's value for "USER:PASSWORD"."""
    return "Basic " + base64.b64encode(pair.encode()).decode()
