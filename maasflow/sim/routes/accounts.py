"""Logging in with a password, and a user's API keys."""

from __future__ import annotations

from maasflow.sim.oauth import User
from maasflow.sim.routing import Call, Routes
from maasflow.sim.wire import HTML, Record, Refusal, Reply, not_found

routes = Routes()


def _token_record(holder: User) -> Record:
    consumer, token, secret = holder.key.split(":")
    return {"consumer_key": consumer, "name": holder.consumer, "token_key": token, "token_secret": secret}


@routes.add("POST", "/MAAS/accounts/authenticate/", who="anyone", cost=0.1)
def authenticate(call: Call) -> Record:
    """The user's oldest key for that consumer, which is made if there is none."""
    name, users = call.text("username"), call.site.users
    account = call.site.scenario.users.get(name)
    if account is None or not account.password or account.password != call.text("password"):
        raise Refusal(403, "", HTML)
    consumer = call.fields.get("consumer")
    fitting = [holder for holder in users.keys_of(name) if consumer in (None, holder.consumer)]
    return _token_record(fitting[0] if fitting else users.issue(name, consumer))


@routes.add("POST", "account/", "create_authorisation_token")
def create_token(call: Call) -> Record:
    """One more key for the caller."""
    return _token_record(call.site.users.issue(call.user.name, call.fields.get("name")))


@routes.add("GET", "account/", "list_authorisation_tokens")
def list_tokens(call: Call) -> list[Record]:
    """The caller's keys, secrets and all."""
    return [{"name": holder.consumer, "token": holder.key} for holder in call.site.users.keys_of(call.user.name)]


@routes.add("POST", "account/", "delete_authorisation_token")
def delete_token(call: Call) -> Reply:
    """Revoke one of the caller's keys, named by its middle part."""
    if "token_key" not in call.fields:
        raise Refusal(400, "No provided token_key!")
    for holder in call.site.users.keys_of(call.user.name):
        if holder.key.split(":")[1] == call.text("token_key"):
            call.site.users.revoke(holder)
            return Reply(204)
    raise not_found("Token")
