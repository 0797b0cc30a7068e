"""Users: password login, whoami, API keys and SSH keys."""

import base64

from maasflow.sim.http import API, HTML, Record, Refusal, Reply, invalid, not_found
from maasflow.sim.oauth import User
from maasflow.sim.region import SshKey
from maasflow.sim.routes.forms import mandatory
from maasflow.sim.routing import ROUTER, Call


def _token_record(holder: User) -> Record:
    consumer, token, secret = holder.key.split(":")
    return {"consumer_key": consumer, "name": holder.consumer, "token_key": token, "token_secret": secret}


@ROUTER.add("POST", "/MAAS/accounts/authenticate/", who="anyone", cost=0.1)
def authenticate(call: Call) -> Record:
    """The user's oldest key for that consumer, which is made if there is none."""
    name, users = call.text("username"), call.site.users
    account = call.site.scenario.users.get(name)
    if account is None or not account.password or account.password != call.text("password"):
        raise Refusal(403, "", HTML)
    consumer = call.fields.get("consumer")
    fitting = [holder for holder in users.keys_of(name) if consumer in (None, holder.consumer)]
    return _token_record(fitting[0] if fitting else users.issue(name, consumer))


@ROUTER.add("POST", "account/", "create_authorisation_token")
def create_token(call: Call) -> Record:
    """Create another API key for the caller."""
    return _token_record(call.site.users.issue(call.user.name, call.fields.get("name")))


@ROUTER.add("GET", "account/", "list_authorisation_tokens")
def list_tokens(call: Call) -> list[Record]:
    """The caller's keys, including their secrets."""
    return [{"name": holder.consumer, "token": holder.key} for holder in call.site.users.keys_of(call.user.name)]


@ROUTER.add("POST", "account/", "delete_authorisation_token")
def delete_token(call: Call) -> Reply:
    """Revoke one of the caller's keys, named by its token key."""
    token_key = mandatory(call, "token_key")
    for holder in call.site.users.keys_of(call.user.name):
        if holder.key.split(":")[1] == token_key:
            call.site.users.revoke(holder)
            return Reply(204)
    raise not_found("Token")


def user_record(user: User) -> Record:
    """A user as the API shows one."""
    name = user.name
    return {
        "is_superuser": user.admin,
        "username": name,
        "email": f"{name}@example.com",
        "is_local": True,
        "resource_uri": f"{API}users/{name}/",
    }


@ROUTER.add("GET", "users/", "whoami", cost=0.005)
def whoami(call: Call) -> Record:
    """The owner of the key."""
    return user_record(call.user)


@ROUTER.add("GET", "account/prefs/sshkeys/")
def ssh_keys(call: Call) -> list[Record]:
    """The caller's keys."""
    return [
        {"key": key.text, "keysource": "", "id": key.id, "resource_uri": f"{API}account/prefs/sshkeys/{key.id}/"}
        for key in call.site.region.ssh_keys
        if key.user == call.user.name
    ]


def _key_problem(text: str) -> str | None:
    parts = text.split()
    if len(parts) < 2:
        wanted = "2 or more space separated parts (key type, base64-encoded key, optional comments)"
        return f"Key should contain {wanted}, not {len(parts)}: {' '.join(parts)}"
    try:
        # A key's bytes begin with the length of its type's name, and the name.
        if base64.b64decode(parts[1], validate=True)[4:].startswith(parts[0].encode()):
            return None
    except ValueError:
        pass
    return "Key could not be converted to RFC4716 form."


@ROUTER.add("POST", "account/prefs/sshkeys/", cost=0.05)
def add_ssh_key(call: Call) -> Reply:
    """Add a key. Only the very same text counts as a duplicate."""
    text, keys = call.text("key"), call.site.region.ssh_keys
    if problem := _key_problem(text):
        raise invalid("key", f"Invalid SSH public key: {problem}")
    if any((key.user, key.text) == (call.user.name, text) for key in keys):
        raise invalid("__all__", "This key has already been added for this user.")
    keys.append(SshKey(call.site.next_id("ssh key"), call.user.name, text))
    return Reply.json({"key": text, "keysource": None, "id": keys[-1].id}, 201)
