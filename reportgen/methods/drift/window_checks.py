"""The finding that the window's rows are old."""

from reportgen.plugin import NotApplicable, Observation, Report, check, record_statistic


@check(
    "drift_window_old",
    "Drift is judged on old {rows}",
    section="drift",
    needs=("drift",),
    advice="Check the job that exports the data. If such a delay is normal, state it in data.max_age.",
)
def drift_window_old(report: Report) -> Observation | None:
    """The newest row is older than `drift.window`, or than `output.expected_every`, and is from before
    yesterday. Where `data.max_age` is set, that limit applies instead."""
    newest = report.results["drift"].options.get("newest")
    if newest is None or report.config["data"]["max_age"]:
        raise NotApplicable("The config sets no drift window, or data.max_age limits the data’s age.")
    record_statistic("Overdue windows", int(newest["is_old"]), above=1, kind="count")
    if not newest["is_old"]:
        return None
    return Observation(
        "caution",
        f"The newest {report.unit.many} are dated {newest['last_date']}, and newer ones were due by "
        f"{report.provenance['as_of']}. Any drift since then is not measured.",
    )
