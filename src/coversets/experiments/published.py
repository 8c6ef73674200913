"""The figures that the papers print."""

_LARGE = ("2.1", "2.2", "2.3", "2.4")
_ALL = ("1.1", "1.2", "1.3", "1.4", *_LARGE)
_SIZES = ("2", "3", "4", "5", "6")

# Per experiment: its setups, and each method's value in each. None is "not computed".
_TABLES: dict[str, tuple[tuple[str, ...], dict[str, tuple[float | None, ...]]]] = {
    "2009-table2": (_LARGE, {
        "kmedoids": (0.517, 0.497, 0.520, 0.500),
        "single": (0.656, 0.690, 0.654, 0.683),
        "complete": (0.816, 0.820, 0.814, 0.821),
        "upgma": (0.895, 0.900, 0.897, 0.902),
        "wpgma": (0.879, 0.889, 0.883, 0.893),
        "components": (0.713, 0.723, 0.716, 0.718),
        "triangles-margin": (0.665, 0.698, 0.668, 0.704),
        "modularity": (0.721, 0.735, 0.716, 0.744),
    }),
    "2009-table3": ((*_LARGE, "3"), {
        "kmedoids": (0.637, 0.642, 0.656, 0.666, None),
        "single": (0.776, 0.783, 0.833, 0.828, 0.676),
        "complete": (0.777, 0.768, 0.860, 0.853, 0.756),
        "upgma": (0.797, 0.812, 0.865, 0.875, 0.796),
        "wpgma": (0.800, 0.804, 0.866, 0.862, 0.788),
        "components": (0.804, 0.813, 0.853, 0.853, 0.751),
        "triangles": (0.761, 0.738, None, None, None),
        "triangles-margin": (0.788, 0.790, 0.841, 0.848, 0.733),
        "modularity": (0.808, 0.809, 0.856, 0.858, 0.762),
    }),
    "2009-gains": (("2.4",), {"upgma": (2.8,), "wpgma": (2.1,), "components": (5.1,), "modularity": (4.9,)}),
    "2009-table4": (_SIZES, {
        "ideal": (50.0, 51.8, 39.2, 36.8, 41.7),
        "upgma": (50.0, 58.0, 55.0, 60.4, 50.4),
        "wpgma": (50.0, 55.9, 46.6, 63.2, 47.5),
        "components": (50.0, 62.7, 61.3, 70.0, 50.0),
        "modularity": (50.0, 62.8, 61.0, 70.0, 50.0),
        "chance": (50.0, 33.3, 25.0, 20.0, 16.7),
    }),
    "2010-table2": (_ALL, {
        "upgma": (10.17, 9.76, 10.01, 9.54, 20.95, 20.70, 21.54, 20.35),
        "components": (5.49, 4.31, 3.88, 3.73, 5.33, 4.95, 4.62, 5.08),
        "scn": (6.17, 4.08, 10.20, 3.27, 20.00, 5.98, 25.20, 10.90),
    }),
    "2010-table3": ((*_ALL, "3"), {
        "upgma": (5.49, 4.31, 3.88, 3.73, 5.33, 4.95, 4.62, 4.77, 5.08),
        "components": (4.91, 4.00, 3.97, 4.05, 6.44, 5.02, 6.08, 5.06, 5.57),
        "scn": (3.55, 3.15, 3.26, 3.45, 2.82, 2.47, 2.43, 1.70, 1.14),
    }),
    "2010-table4": (("qmax", "ellis"), {
        "input": (0.73, 0.42),
        "upgma": (4.01, 8.06),
        "components": (1.27, 3.04),
        "scn": (1.14, 19.70),
    }),
}  # fmt: skip


def published(experiment: str, setup: str, method: str) -> float | None:
    setups, values = _TABLES.get(experiment, ((), {}))
    return values[method][setups.index(setup)] if method in values and setup in setups else None
