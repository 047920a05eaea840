from tests.methods.planting import audit_score, uniform_rows


def faulty(task):
    frame = uniform_rows()
    frame["y"] = 2 * frame["a"] if task == "regression" else 1 * (frame["a"] > 0)
    methods = {"importance": {"repeats": 3}, "pdp": {"pairs": [], "grid": 5}}
    for slope in (0, 1):
        yield audit_score(
            task,
            lambda rows, slope=slope: rows["a"] + rows["b"] + slope * rows["c"],
            frame,
            methods,
            target="y",
        )
