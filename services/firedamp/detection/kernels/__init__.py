"""The compiled half of the detector: readings in, changes of condition out.

A reading passes the stages `validate`, `level`, `departures`, `envelope`, `joint`, `habits` and
`decide`, in the order that `channel` gives. If it is clean air, `learning` then has the
stages learn from it. Each stage alone writes its part of the state.

All state lives in tables of records (`layout`), and a record of zeros is a fresh one. Times are
seconds. Levels are oriented, so that gas always raises them.
"""
