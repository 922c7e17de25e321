"""Requests that write to the run's `curation` folder."""

from typing import Literal

from fastapi import APIRouter, Depends
from pydantic import Field

from cosift.api import edits
from cosift.api.saved import saved_path
from cosift.core.errors import UsageError
from cosift.explorer import maps
from cosift.explorer.choosing import chosen_by
from cosift.explorer.site import Seen, ThisSite, refuse_if_read_only
from cosift.explorer.views import Choice, Name, Request

router = APIRouter(dependencies=[Depends(refuse_if_read_only)])


class _Named(Request):
    name: Name


class _NamedChoice(_Named):
    choice: Choice


class _Regrouping(_Named):
    action: Literal["rename", "merge"]
    sources: tuple[Name, ...] = Field(min_length=1, max_length=200)


@router.post("/selections/save")
def save_selection(dataset: Seen, wish: _NamedChoice) -> None:
    if not (chosen := chosen_by(dataset, wish.choice)).any():
        raise UsageError("nothing is selected")
    dataset.run.save_selection(wish.name, chosen)


@router.post("/selections/delete")
def delete_selection(dataset: Seen, wish: _Named) -> None:
    saved_path(dataset.run, wish.name).unlink()


@router.post("/maps/delete")
def delete_map(dataset: Seen, wish: _Named) -> None:
    maps.map_path(dataset.run, wish.name).unlink()


@router.post("/edits/regroup")
def regroup(dataset: Seen, wish: _Regrouping) -> None:
    edits.add_edit(dataset.run, wish.action, wish.name, wish.sources)


@router.post("/edits/reassign")
def reassign(dataset: Seen, wish: _NamedChoice) -> None:
    edits.add_edit(dataset.run, "reassign", wish.name, chosen=chosen_by(dataset, wish.choice))


@router.post("/edits/undo")
def undo(dataset: Seen) -> None:
    edits.undo_edit(dataset.run)


@router.post("/edits/set-aside")
def set_aside(site: ThisSite, dataset: Seen) -> str:
    return site.public(str(edits.set_edits_aside(dataset.run)))
