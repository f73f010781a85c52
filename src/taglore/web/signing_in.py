"""The form with which a browser gives the token. It is posted, so no address holds the token."""

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from taglore.web.access import SIGN_IN, Access, locked, signed_in
from taglore.web.responses import posted_form

router = APIRouter()


@router.post(SIGN_IN)
async def sign_in(request: Request) -> Response:
    access: Access = request.app.state.access
    form = await posted_form(request)
    address = "/" + form.get("next", "").lstrip("/\\")  # never another site's
    if access.allows_token(form.get("token", "").strip()):
        return signed_in(access, address)
    return locked(address, is_wrong=True)


@router.get(SIGN_IN)
async def reopened() -> Response:
    return RedirectResponse("/", 303)
