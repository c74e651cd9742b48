package watchdog

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

var hang = Event{Session: "/runs/my job", PID: 1234, Timeout: 2500 * time.Millisecond, Target: "app", Subject: "app hangs", Report: "Rank 3 waits."}

type builtinActions = map[string]func(context.Context) error

// run returns what the actions printed and the result of each.
func run(ctx context.Context, c Config, e Event, builtin builtinActions) (string, []error) {
	var output strings.Builder
	var results []error
	c.Output = &output
	c.Run(ctx, e, builtin, func(_ string, err error) { results = append(results, err) })
	return output.String(), results
}

func script(t *testing.T, directory, name, body string) string {
	t.Helper()
	return writeFile(t, filepath.Join(directory, name), "#!/bin/sh\n"+body+"\n", 0o700)
}

func TestActionsResolveAndRunInOrder(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "it's mine")
	if err := os.Mkdir(directory, 0o700); err != nil {
		t.Fatal(err)
	}
	script(t, directory, "kill", "echo shadowed")
	script(t, directory, "Notify", `echo "$IO_WATCHDOG_TIMEOUT $IO_WATCHDOG_PID $IO_WATCHDOG_TARGET $UNHANG_SESSION"`)
	c := Config{
		Search:   []string{filepath.Join(directory, "missing"), directory},
		Commands: map[string]string{"save": `printf 'mine\033[2J' >&2`},
		Actions:  []string{"notify", "SAVE", script(t, directory, "fails", "echo failing; exit 3"), "Kill", "stat"},
	}
	if err := c.Check(); err != nil {
		t.Fatal(err)
	}
	killed := errors.New("killed")
	output, results := run(t.Context(), c, hang, builtinActions{"kill": func(context.Context) error { return killed }})
	if want := "2.500 1234 app /runs/my job\nmine\\x1b[2J\nfailing\n"; output != want {
		t.Errorf("output %q, want %q", output, want)
	}
	if len(results) != 5 || results[0] != nil || results[1] != nil || !errors.Is(results[3], killed) {
		t.Fatalf("results %v", results)
	}
	expectError(t, results[2], "exit status 3")
	expectError(t, results[4], "not available")
}

func TestCheckNamesTheRemedy(t *testing.T) {
	directory := t.TempDir()
	writeFile(t, filepath.Join(directory, "plain"), "", 0o600)
	for name, remedy := range map[string]string{
		"wait":                    "action NAME = COMMAND",
		"":                        "unknown action",
		"plain":                   "chmod +x",
		directory:                 "correct the action's path",
		"email:":                  "email:name@example.org",
		"email:-oQ@example.org":   "not a mail address",
		"email:a@example.org\nb:": "not a mail address",
	} {
		expectError(t, Config{Search: []string{directory}, Actions: []string{"stat", name}}.Check(), remedy)
	}
}

func TestAStuckScriptDiesWithItsChildren(t *testing.T) {
	// The pipe reaches its end only when the child that holds it is gone.
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := unix.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	held, err := os.OpenFile(pipe, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	c := Config{
		Commands:    map[string]string{"stuck": `trap '' TERM; sleep 30 >"$UNHANG_SESSION" & wait`},
		Actions:     []string{"stuck", "kill"},
		ActionLimit: 300 * time.Millisecond,
	}
	_, results := run(t.Context(), c, Event{Session: pipe}, builtinActions{"kill": func(context.Context) error { return nil }})
	expectError(t, results[0], "stopped after 300ms", "action-timeout")
	if results[1] != nil {
		t.Errorf("the next action: %v", results[1])
	}
	if err := held.SetReadDeadline(time.Now().Add(10 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the script's child lives on: %v", err)
	}
}

func TestAScriptMayLeaveAChildRunning(t *testing.T) {
	// The child ends when its output is closed.
	c := Config{Commands: map[string]string{"start": "while sleep 0.1 && echo; do :; done &"}, Actions: []string{"start"}}
	if _, results := run(t.Context(), c, hang, nil); results[0] != nil {
		t.Error(results[0])
	}
}

func TestAStuckBuiltinIsLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		_, results := run(t.Context(), Config{Actions: []string{"stat", "kill"}}, hang, builtinActions{
			"stat": func(context.Context) error { <-release; return nil },
			"kill": func(context.Context) error { close(release); return nil },
		})
		expectError(t, results[0], "stopped after 10m")
		if results[1] != nil {
			t.Errorf("the next action: %v", results[1])
		}
	})
}

func TestCancellingSkipsTheRest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, results := run(ctx, Config{Actions: []string{"stat", "kill"}}, hang, builtinActions{
		"stat": func(context.Context) error { cancel(); return nil },
	})
	if !slices.Equal(results, []error{nil}) {
		t.Errorf("results %v", results)
	}
}

// fakeSendmail makes a script the only sendmail, so that no test sends mail.
func fakeSendmail(t *testing.T, body string) string {
	directory, places := t.TempDir(), sendmailPlaces
	t.Setenv("PATH", directory+string(os.PathListSeparator)+os.Getenv("PATH"))
	sendmailPlaces = places[:1]
	t.Cleanup(func() { sendmailPlaces = places })
	return script(t, directory, "sendmail", body)
}

func TestEmail(t *testing.T) {
	sendmail := fakeSendmail(t, `echo "$@"; cat >"$0.message"`)
	e := hang
	e.Subject = "größe\r\nBcc: other@example.org\n\n" + strings.Repeat("é", 2000)
	e.Report = "Cc: other@example.org\n.\nRank 3 waits.\x1b[2J\n"
	output, results := run(t.Context(), Config{Actions: []string{"email", "Email:me@example.org"}}, e, nil)
	if want := "-oi " + localUser() + "\n-oi me@example.org\n"; output != want || errors.Join(results...) != nil {
		t.Fatalf("sendmail got %q, want %q; results %v", output, want, results)
	}

	text, err := os.ReadFile(sendmail + ".message")
	if err != nil {
		t.Fatal(err)
	}
	sent, err := mail.ReadMessage(strings.NewReader(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	subject, err := new(mime.WordDecoder).DecodeHeader(sent.Header.Get("Subject"))
	if err != nil || !strings.HasPrefix(subject, `größe\x0d\x0aBcc:`) {
		t.Errorf("subject %q, %v", subject, err)
	}
	if sent.Header.Get("To") != "me@example.org" || sent.Header.Get("Bcc")+sent.Header.Get("Cc") != "" {
		t.Errorf("headers %v", sent.Header)
	}
	if !strings.HasSuffix(string(text), "\n\nCc: other@example.org\n.\nRank 3 waits.\\x1b[2J\n\nSession: /runs/my job\n") {
		t.Errorf("message:\n%s", text)
	}
}

func TestEmailFailures(t *testing.T) {
	c := Config{Actions: []string{"email"}}
	fakeSendmail(t, "echo no relay >&2; exit 75")
	output, results := run(t.Context(), c, hang, nil)
	expectError(t, results[0], "sendmail failed", "75")
	if output != "no relay\n" {
		t.Errorf("output %q", output)
	}

	t.Setenv("PATH", t.TempDir())
	_, results = run(t.Context(), c, hang, nil)
	expectError(t, results[0], "no sendmail", "action email =")
}
