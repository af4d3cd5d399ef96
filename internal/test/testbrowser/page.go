package testbrowser

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

// patience is how long a page may take to become what a test expects.
const patience = 30 * time.Second

// A Page is the browser's tab, in the hands of one test. What does not come about in time fails that test.
type Page struct {
	tb      testing.TB
	browser *Browser
}

// Open shows a URL on a desktop's screen.
func (b *Browser) Open(tb testing.TB, url string) *Page {
	tb.Helper()
	p := &Page{tb, b}
	p.Resize(1280, 800)
	p.Go(url)
	return p
}

func (p *Page) do(method string, with params) {
	p.tb.Helper()
	check(p.tb, p.browser.call(method, with, nil))
}

// Resize sets the size of the screen.
func (p *Page) Resize(width, height int) {
	p.tb.Helper()
	p.do("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// Go loads a URL.
func (p *Page) Go(url string) {
	p.tb.Helper()
	p.do("Page.navigate", params{"url": url})
	p.Want("true", "true")
}

// Back is the browser's button.
func (p *Page) Back() {
	p.tb.Helper()
	p.Eval("void setTimeout(() => history.back())")
}

// evaluate gives an expression shown(selector, text), which returns the visible elements that match and have the text.
func (p *Page) evaluate(expression string) (string, error) {
	const script = `(() => {
		if (document.readyState !== "complete") throw "the page is loading";
		const shown = (selector, text = "") => [...document.querySelectorAll(selector)].filter(e => e.checkVisibility() && e.innerText.includes(text));
		return String(%s);
	})()`
	var reply struct {
		Result           struct{ Value, Description string }
		ExceptionDetails *struct{}
	}
	err := p.browser.call("Runtime.evaluate", params{"expression": fmt.Sprintf(script, expression)}, &reply)
	if err == nil && reply.ExceptionDetails != nil {
		err = errors.New(reply.Result.Value + reply.Result.Description)
	}
	return reply.Result.Value, err
}

func (p *Page) await(expression, wanted string, holds func(string) bool) string {
	p.tb.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		got, err := p.evaluate(expression)
		if err == nil && holds(got) {
			return got
		}
		if time.Now().After(deadline) {
			at, _ := p.evaluate("location.href")
			p.tb.Fatalf("at %s, %s is %q (%v), want %s", at, expression, got, err, wanted)
		}
	}
}

// Eval returns the value of a JavaScript expression, as a string.
func (p *Page) Eval(expression string) string {
	p.tb.Helper()
	return p.await(expression, "a value", func(string) bool { return true })
}

// Want waits for an expression to have a value.
func (p *Page) Want(expression, want string) {
	p.tb.Helper()
	p.await(expression, fmt.Sprintf("%q", want), func(got string) bool { return got == want })
}

// Shows waits for what is visible of a selector to have all the texts. Any white space counts as one space.
func (p *Page) Shows(selector string, texts ...string) {
	p.tb.Helper()
	for _, text := range texts {
		p.await(fmt.Sprintf(`shown(%q).map(e => e.innerText).join(" ").replace(/\s+/g, " ")`, selector), fmt.Sprintf("%q in it", text),
			func(got string) bool { return strings.Contains(got, text) })
	}
}

// Click clicks the middle of the first visible element that matches and has the text.
func (p *Page) Click(selector, text string) {
	p.tb.Helper()
	var x, y float64
	_, err := fmt.Sscanf(p.Eval(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(shown(%q, %q)[0])`, selector, text)), "%g,%g", &x, &y)
	check(p.tb, err)
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		p.do("Input.dispatchMouseEvent", params{"type": event, "x": x, "y": y, "button": "left", "clickCount": 1})
	}
}

var keyCodes = map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}

// Press presses keys, each a character or a name such as Enter.
func (p *Page) Press(keys ...string) {
	p.tb.Helper()
	for _, key := range keys {
		code, named := keyCodes[key]
		text := key
		if key == "Enter" {
			text = "\r"
		} else if named {
			text = ""
		}
		p.do("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": code})
		p.do("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
	}
}

// Type writes into what has the focus.
func (p *Page) Type(text string) {
	p.tb.Helper()
	p.do("Input.insertText", params{"text": text})
}
