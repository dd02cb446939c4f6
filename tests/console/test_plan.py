import pytest

from firedamp.console.drawing import draw
from firedamp.domain.time import now_ms
from firedamp.store.incidents import incident_point
from firedamp_schemas import topics
from support.outdoors import Run, leak, yard
from support.waiting import wait_until

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def leaking():
    site, readings = yard(leak("pump", 1, 3, 3.0))
    run = Run(site.inventory).observe(readings[readings.times < site.at(3 * 3600)])
    return *run.panel.incidents.estimates.plans(), *run.incidents


def test_north_is_up_and_the_scale_is_true(leaking):
    drawing = draw(leaking[0], [], ())
    pump, tank, valve = drawing.sources
    assert valve.y > pump.y
    assert tank.x - pump.x == pytest.approx(40 * drawing.scale_length / drawing.scale_m, abs=1)


def test_the_plan_shows_the_wind_the_source_and_blind_spots(page, stage, leaking):
    plan, incident = leaking
    plan = plan.model_copy(update={"time": now_ms()}, deep=True)
    plan.sources[1].source = MARKUP
    stage.broker.publish(topics.plan(plan.site), plan.model_dump_json(), retain=True)
    stage.store.write_points([incident_point(incident)])
    wait_until(lambda: stage.http.get("/api/plans").json())

    page.goto(f"{stage.url}/login")
    page.get_by_label("name").fill("tester")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Plan").click()
    page.locator(".plan polygon.region").wait_for()
    assert page.locator(".plan .source.lit text").text_content() == "pump"
    assert page.locator(".plan .wind").count() == 1
    assert page.locator(".coverage dt").all_text_contents() == [MARKUP, "pump", "valve"]
    page.get_by_role("link", name="pump").click()
    page.locator("#incident .plan .sensor.lit").first.wait_for()
