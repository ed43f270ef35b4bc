"""What a visitor has set is never lost."""

import re


def test_clicks_before_the_controls_have_drawn_change_no_other_setting(visitor):
    one, held = visitor(None, service_workers="block"), []  # a new profile, with no script cached
    one.page.route(
        "**/{Slider,TextInput,Selectbox,Checkbox}.*.js", lambda route: held.append(route)
    )
    one.page.goto(f"{one.url}/attention?model=k5&seed=5&sigma=0.2&bins=4&v=50&samples=1000")
    one.click("CDF", wait=False).page.get_by_text("Cumulative share").first.wait_for()
    before = one.query
    assert len(held) >= 2
    one.page.unroute_all()  # which lets them through
    assert one.wait().click("Log-odds").query == before | {"axis": "log-odds"}


def test_the_sidebar_offers_what_the_view_uses_and_keeps_the_rest(visitor):
    one = visitor("/models?tab=circuits&model=k2&bins=4&v=60&method=as-published")
    assert "Noise σ" in one.sidebar.inner_text()
    assert not any(label in one.sidebar.inner_text() for label in ("Bins", "Maximum", "Method"))
    more = one.page.get_by_test_id("stTopNavSection").filter(visible=True).locator("p")
    assert "Models" in more.evaluate("label => getComputedStyle(label, '::after').content")

    settings = one.query
    link = one.page.get_by_role("link", name="Debugger").filter(visible=True)
    link.hover()  # as one must, to open it in a new tab or to copy it
    assert link.evaluate("link => link.href") == one.page.url.replace("/models", "/debugger")
    assert one.go_to("Logits").query == settings
    assert one.page.locator(".st-key-sidebar-bins").get_by_role("slider").input_value() == "4"

    assert one.choose("page-logit", "62").query["logit"] == "62"
    assert "logit" not in one.choose("page-logit", "60").query  # the correct one follows v


def test_a_refused_value_does_not_come_back_and_a_click_between_the_panels_counts(visitor):
    one = visitor("/?model=k2&axis=linear").type("sidebar-seed", "x")
    assert len(one.errors) == 1
    assert one.click("New draw").back().errors == []

    plot = one.plot_to_click("per-v")
    gap = """({_fullLayout: {xaxis, yaxis}}) =>
        ({x: xaxis._offset + xaxis.l2p(40), y: yaxis._offset + yaxis._length + 7})"""
    plot.hover(position=plot.evaluate(gap))
    one.wait()
    plot.click(position=plot.evaluate(gap))
    assert one.wait().query["v"] == "40"


def cells_proved(one):
    return int(re.search(r"([\d,]+) cells prove", one.text)[1].replace(",", ""))


def test_a_stopped_proof_keeps_its_bounds_and_its_other_charts_and_carries_on(visitor):
    one = visitor("/proof?model=backdoor&sigma=0&cells=50000")
    proved = cells_proved(one)
    one.page.goto(one.page.url.replace("50000", "10000000"))
    one.click("Compute it", wait=False).click("Stop")
    assert "Computing…" not in one.text
    assert cells_proved(one) >= proved
    assert [one.plot(name).count() for name in ("bounds", "bounds-per-v")] == [1, 1]
    one.click("Carry on", wait=False).page.get_by_text("Computing…").wait_for()
