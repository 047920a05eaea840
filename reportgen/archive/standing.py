"""Where one run stands with its reviewers."""

from dataclasses import dataclass
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.history import read_entries
from reportgen.archive.lost import known_sign_offs
from reportgen.archive.manifest import Approval, Damaged
from reportgen.archive.opinion import Review, read_review, standing_decisions, standing_rejections
from reportgen.results import Report
from reportgen.wording import listing


@dataclass(frozen=True)
class SignOff:
    approval: Approval
    review: Review
    folder: Path


@dataclass(frozen=True)
class Standing:
    # Oldest first.
    sign_offs: tuple[SignOff, ...] = ()
    # The names of the sign-offs that are missing or damaged. Any of them may have been a rejection.
    lost: tuple[str, ...] = ()

    @property
    def in_force(self) -> list[SignOff]:
        """Each reviewer's last sign-off. The one that governs comes first."""
        by_approval = {id(sign_off.approval): sign_off for sign_off in self.sign_offs}
        decisions = standing_decisions(sign_off.approval for sign_off in self.sign_offs)
        return [by_approval[id(approval)] for approval in decisions]

    @property
    def decision(self) -> str | None:
        """The governing decision, or "unknown" where a lost sign-off could overrule it."""
        decided = self.in_force[0].approval.decision if self.sign_offs else None
        return "unknown" if self.lost and decided != "reject" else decided

    @property
    def warning(self) -> str | None:
        """What a reader must be told before the policy's result, if the run is or may be rejected."""
        rejections = standing_rejections(sign_off.approval for sign_off in self.sign_offs)
        if rejections:
            names = listing(rejection.name for rejection in rejections)
            return f"This run stands rejected by {names}, whatever its policy result."
        return "A sign-off of this run is missing or damaged, and may be a rejection." if self.lost else None

    def with_sign_off(self, sign_off: SignOff) -> "Standing":
        return Standing((*self.sign_offs, sign_off), self.lost)


def read_standing(report: Report) -> Standing:
    """From the sign-offs beside a stored run, in its `output.dir` or its unpacked package."""
    return standing_in(report.folder.parent, report.provenance["run_id"]) if report.folder else Standing()


def standing_in(root: Path, run_id: str) -> Standing:
    if not (root / layout.APPROVALS).is_dir():
        return Standing()
    record = read_entries(root)
    approvals = next((entry.approvals for entry in record if entry.run_id == run_id), {})
    known = [name for name in known_sign_offs(root, record) if layout.approved_run(name) == run_id]
    sign_offs, lost = [], [name for name in known if name not in approvals]
    for name, approval in approvals.items():
        folder = root / layout.APPROVALS / name
        try:
            review = read_review(folder, approval)
        except Damaged:
            review = Review()
            lost.append(name)
        sign_offs.append(SignOff(approval, review, folder))
    return Standing(tuple(sign_offs), tuple(sorted(lost)))
