"""The compiled half of the detector: readings in, changes of condition out.

All state lives in tables of records (`layout`), and a record of zeros is a fresh one. Times are
seconds. Levels are oriented, so that gas always raises them.
"""
