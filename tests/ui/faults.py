"""What can be wrong with a page's layout, found in the browser."""

# A line for each text that is cut off or lies on another, and each chart with no room to plot.
FAULTS = """() => {
    const faults = [], box = element => element.getBoundingClientRect();
    const isOutside = (a, b) => a.left < b.left - 1 || a.right > b.right + 1
        || a.top < b.top - 3 || a.bottom > b.bottom + 3;
    // A line's box is taller than its letters.
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
    const scrolls = element => element && (scrolls(element.parentElement)
        || !element.matches('.stMain') && getComputedStyle(element).overflowX == 'auto'
            && element.scrollWidth > element.clientWidth && !element.matches('.katex-display'));

    for (const plot of document.querySelectorAll('.js-plotly-plot')) {
        const place = plot.closest('.stElementContainer') ?? plot.parentElement;
        const texts = [...plot.querySelectorAll('text, .modebar')].filter(text => box(text).width
            && text.checkVisibility({visibilityProperty: true}) && !text.closest('.hoverlayer'));
        const say = text => JSON.stringify(text.textContent || 'the toolbar');
        texts.forEach((text, i) => {
            const frame = text.matches('text') ? plot : place;
            if (isOutside(box(text), box(frame))) faults.push(`${say(text)} is cut`);
            for (const other of texts.slice(0, i).filter(other => meet(box(text), box(other))))
                faults.push(`${say(text)} lies on ${say(other)}`);
        });
        if (isOutside(box(plot), box(place))) faults.push('a chart is cut');
        for (const area of plot.querySelectorAll('.nsewdrag'))
            if (box(area).width < 180) faults.push(`a plot is ${box(area).width} px wide`);
    }
    const words = '.stMain :is(h1, p, button, .katex-html > *)';
    for (const text of document.querySelectorAll(words))
        if (text.checkVisibility() && box(text).right > innerWidth + 1 && !scrolls(text))
            faults.push(`${JSON.stringify(text.textContent)} runs off the screen`);
    return faults;
}"""


def assert_opens_on(one, chart):
    """The page's first chart is this one, and it is whole and sound on a laptop's screen."""
    box = one.plot(chart).bounding_box()
    assert box["y"] + box["height"] == one.bottom_of_first_chart() <= 720
    assert one.page.evaluate(FAULTS) == []
