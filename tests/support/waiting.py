import time


def wait_until(condition, what="the condition", timeout_s=120):
    """Return the condition's first true result. The deadline is for a badly loaded machine."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what} after {timeout_s} s")
        time.sleep(0.05)
    return result
