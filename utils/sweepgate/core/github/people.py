"""Comments and reviews, and what their authors may do."""

from collections.abc import Collection
from contextlib import suppress

from sweepgate.core.github.endpoints import Endpoints, segment
from sweepgate.core.github.errors import NotFound, Rejected, ReplyLost
from sweepgate.core.github.records import Comment, Record, Review
from sweepgate.core.github.transport import Transport

MOST_COMMENT_CHARACTERS = 65_000
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_CUT = "\n\n(Cut short: GitHub takes no longer comment.)"


class _Permission(Record, frozen=True):
    permission: str


class _Membership(Record, frozen=True):
    state: str


class People(Endpoints):
    def __init__(self, repository: str, transport: Transport) -> None:
        super().__init__(repository, transport)
        self._permissions: dict[str, str | None] = {}

    def comments(self, number: int) -> list[Comment]:
        """A PR's conversation, the oldest first."""
        found = self._items(Comment, f"issues/{number}/comments", f"the comments on PR {number}")
        return sorted(found, key=lambda comment: (comment.created_at, comment.id))

    def reviews(self, number: int) -> list[Review]:
        return list(self._items(Review, f"pulls/{number}/reviews", f"the reviews of PR {number}"))

    def review_comments(self, number: int) -> list[Comment]:
        return list(self._items(Comment, f"pulls/{number}/comments", f"the inline comments on PR {number}"))

    def permission(self, login: str) -> str | None:
        """`admin`, `write`, `read` or `none`; None if GitHub knows no such user, or hides the answer."""
        if not login:
            return "none"
        key = f"{self.repository} {login}".casefold()
        if key not in self._permissions:
            path = f"collaborators/{segment(login)}/permission"
            try:
                self._permissions[key] = self._get(_Permission, path, f"{login}'s role").permission
            except NotFound:
                self._permissions[key] = None
        return self._permissions[key]

    def can_write(self, login: str) -> bool:
        return self.permission(login) in ("admin", "maintain", "write")

    def by_writer(self, comment: Comment, associations: Collection[str] = _INSIDERS) -> bool:
        """Whether its author may write. If GitHub will not say, one of these associations stands in."""
        with suppress(Rejected):
            if self.permission(comment.author) is not None:
                return self.can_write(comment.author)
        return comment.author_association in associations

    def team_membership(self, organization: str, team: str, login: str) -> str | None:
        """`active` or `pending`. None means not a member, or a token that cannot see the team."""
        path = f"/orgs/{segment(organization)}/teams/{segment(team)}/memberships/{segment(login)}"
        try:
            return self._get(_Membership, path, f"the team {organization}/{team}").state
        except NotFound:
            return None

    def create_comment(self, number: int, body: str) -> Comment:
        """After `ReplyLost`, look at `comments`."""
        path = f"issues/{number}/comments"
        return self._create(Comment, "POST", path, f"comment on PR {number}", {"body": _fitted(body)})

    def marked_comment(self, number: int, marker: str) -> Comment | None:
        """Our newest comment that starts with `marker`. Anyone can type one, so strangers' do not count."""
        for comment in reversed(self.comments(number)):
            if comment.text.startswith(marker) and (comment.by_bot or self.by_writer(comment)):
                return comment
        return None

    def keep_comment(self, number: int, marker: str, body: str) -> Comment:
        """See that exactly one comment holds `marker`, such as `<!-- name -->`, and then this body."""
        text = _fitted(f"{marker}\n{body}")
        if found := self.marked_comment(number, marker):
            if found.text.strip() != text.strip():
                self._set("PATCH", f"issues/comments/{found.id}", "edit a comment", {"body": text})
            return found
        try:
            return self.create_comment(number, text)
        except ReplyLost:
            if landed := self.marked_comment(number, marker):
                return landed
            raise


def _fitted(body: str) -> str:
    return (
        body if len(body) <= MOST_COMMENT_CHARACTERS else body[: MOST_COMMENT_CHARACTERS - len(_CUT)] + _CUT
    )
