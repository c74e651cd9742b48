package watchdog

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"unhang/internal/rankset"
)

const siteFile = `# Every statement once.
search /opt/actions, /opt/more /opt/last
action page = "notify -j $JOB; echo 'sent # twice'"
timeout = 0.5h  # a comment
rank = 0
target = *wave*
actions = STAT, page kill

program *ocean*
	timeout = 5m
	timeout-method = exact
	actions = email:me@example.org:save
	action late = /bin/date
program ocean[!0-9]
	rank = 1-3, 7
`

func writeFile(t *testing.T, path, content string, mode os.FileMode) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectConfig(t *testing.T, text string, programs []string, want Config) {
	t.Helper()
	got, err := parse("rc", []byte(text), programs)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Config{})); diff != "" {
		t.Errorf("%q for %v (-want +got):\n%s", text, programs, diff)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func siteDefaults() Config {
	return Config{
		IOTimeout: 30 * time.Minute,
		Ranks:     rankset.Of(0),
		Target:    "*wave*",
		Actions:   []string{"stat", "page", "kill"},
		Commands:  map[string]string{"page": "notify -j $JOB; echo 'sent # twice'", "late": "/bin/date"},
		Search:    []string{"/opt/actions", "/opt/more", "/opt/last"},
	}
}

func TestTheLastMatchingSectionOverridesTheDefaults(t *testing.T) {
	expectConfig(t, siteFile, []string{"mpirun", "./wave"}, siteDefaults())

	first := siteDefaults()
	first.IOTimeout, first.Target = 5*time.Minute, ""
	first.Actions = []string{"email:me@example.org", "save"}
	expectConfig(t, siteFile, []string{"mpirun", "/opt/ocean/bin/model"}, first)

	last := siteDefaults()
	last.Ranks, last.Target = rankset.Of(1, 2, 3, 7), ""
	expectConfig(t, siteFile, []string{"mpirun", "bin/oceans"}, last)
}

func TestEditorsMakeNoDifference(t *testing.T) {
	windows := "\ufeff" + strings.ReplaceAll(siteFile, "\n", "\r\n")
	var little, big []byte
	for _, code := range utf16.Encode([]rune(windows)) {
		little, big = binary.LittleEndian.AppendUint16(little, code), binary.BigEndian.AppendUint16(big, code)
	}
	shouting := strings.NewReplacer("timeout", "TimeOut", "0.5h", "0.5H", "action page", "ACTION Page", "kill", "KILL", " = ", "\t=\u00a0")
	for _, text := range []string{
		windows, string(little), string(big), strings.ReplaceAll(siteFile, "\n", "\r"),
		shouting.Replace(siteFile), strings.TrimSpace(siteFile),
	} {
		expectConfig(t, text, nil, siteDefaults())
	}
}

func TestGrammar(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	defines := func(command string) Config { return Config{Commands: map[string]string{"x": command}} }
	for text, want := range map[string]Config{
		"":                                    {},
		"timeout=2;rank=1;;":                  {IOTimeout: 2 * time.Second, Ranks: rankset.Of(1)},
		"rank = 1 timeout = '2'#c":            {IOTimeout: 2 * time.Second, Ranks: rankset.Of(1)},
		"exact-timeout":                       {},
		"exact-timeout = ON":                  {},
		"exact-timeout;timeout-method=sloppy": {},
		"action-timeout = 3m":                 {ActionLimit: 3 * time.Minute},
		"actions = a:b\nactions = 'c, d'":     {Actions: []string{"a", "b", "c", "d"}},
		"actions = email:kill,\\\n /bin/X":    {Actions: []string{"email", "kill", "/bin/X"}},
		`searchpath = ~/bin "/my scripts"`:    {Search: []string{"/home/me/bin", "/my scripts"}},
		"actions = a, \\ \t\n b\u200b":        {Actions: []string{"a", "b"}},
		"target = “*.log”":                    {Target: "*.log"},
		"target = ‘a b’\n;\n":                 {Target: "a b"},
		"action x = „a; b“":                   defines("a; b"),
		"action x = echo “a”":                 defines("echo “a”"),
		"action x = a; action X = b":          defines("b"),
		"action x = A=1 echo a,b $# # c":      defines("A=1 echo a,b $#"),
		`action x = "/my bin/x" 'a;b' \;`:     defines(`"/my bin/x" 'a;b' \;`),
		"action x = 'a\nb' # it's long":       defines("a\nb"),
	} {
		expectConfig(t, text, nil, want)
	}
}

func TestMistakesNameTheirLineAndRemedy(t *testing.T) {
	for mistake, remedy := range map[string]string{
		"timout = 5":               `"timout"; the settings are timeout`,
		"= 5":                      "the settings are",
		"timeout 5":                "timeout = 20m",
		"timeout =":                "timeout = 20m",
		"timeout = 20, m":          "timeout = 20m",
		"timeout = soon":           "write it like 30",
		"timeout = 0":              "above zero",
		"rank = -1":                "0-3,7",
		"timeout-method = roughly": "exact or sloppy",
		"exact-timeout = 2":        "yes or no",
		"actions =":                "actions = stat, kill",
		"action x":                 "action NAME",
		"action x = # nothing":     "action NAME",
		`action x = "open`:         "closing one",
		"search":                   "search /path",
		"program":                  "program *app*",
		"target = “open":           "closing one",
		"target = [z-a]":           "app[0-9]",
		"t\x00i\x00":               "UTF-8",
	} {
		// The section does not apply, and the quote spans two lines.
		_, err := parse("rc", []byte("action y = 'a\r\nb'\r\nprogram other\r\n"+mistake+"\n"), nil)
		expectError(t, err, "rc:4: ", remedy)
	}
}

func TestLoadFindsTheUsersFile(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	if c, err := Load("", nil); err != nil || c.IOTimeout != 0 {
		t.Errorf("without a file: %+v, %v", c, err)
	}
	path := writeFile(t, filepath.Join(home, ".io-watchdogrc"), "timeout = 1\nactions = stat, nosuch", 0o600)
	c, err := Load("", nil)
	if err != nil || c.IOTimeout != time.Second {
		t.Errorf("with a file: %+v, %v", c, err)
	}
	expectError(t, c.Check(), path+":2: ", `"nosuch"`, "search DIR")

	huge := writeFile(t, filepath.Join(home, "huge"), strings.Repeat("\n", maxFileSize+1), 0o600)
	for _, path := range []string{filepath.Join(home, "missing"), home, huge} {
		_, err := Load(path, nil)
		expectError(t, err, path, "--config")
	}
}

func TestOnlyProgramsSelectSections(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "app", "", 0o700)
	writeFile(t, "small.in", "", 0o600)
	writeFile(t, "rc", "program *small*\ntimeout = 1", 0o600)
	for launch, applies := range map[string]bool{
		"mpirun -n 2 ./app small.in --small smallest": false,
		"mpirun -n 2 app small.in":                    false,
		"mpirun -n 2 /elsewhere/small":                true,
		"./small-job.sh ./app":                        true,
	} {
		if c, err := Load("rc", strings.Fields(launch)); err != nil || (c.IOTimeout != 0) != applies {
			t.Errorf("%s: %v, %v", launch, c.IOTimeout, err)
		}
	}
}

func TestPatterns(t *testing.T) {
	for text, want := range map[string]bool{
		"app2": true, "app": false, "APP2": false, "*opt*": true, "a?p*": true, "app[[:digit:]]": true,
		"app[!2]": false, "app[]2]": true, `\app2`: true, "a.p2": false, "app[2": false,
	} {
		if pattern, err := compileGlob(text); err != nil || pattern.matches("/opt/bin/app2") != want {
			t.Errorf("%q: want %v; error %v", text, want, err)
		}
	}
	expectError(t, Config{Target: "[z-a]"}.Check(), "not a valid pattern")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(siteFile))
	f.Add([]byte("\xff\xfer\x00a\x00n\x00k\x00"))
	f.Add([]byte("exact-timeout = 1; action x = a\\\n'b"))
	located := regexp.MustCompile(`^rc:[1-9]\d*: [^\x00-\x1f]+$`)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := parse("rc", data, []string{"ocean"}); err != nil && !located.MatchString(err.Error()) {
			t.Errorf("error %q is not one clean line with a place", err)
		}
	})
}

func TestLinesThatMisleadStayInForceWithAWarning(t *testing.T) {
	c, err := parse("rc", []byte("timeout = 1; rank = 0\n ; actions = kill\n;\nprogram app:\n"), nil)
	if err != nil || !slices.Equal(c.Actions, []string{"kill"}) || len(c.Warnings) != 2 ||
		!strings.HasPrefix(c.Warnings[0], "rc:2: this line is in force") || !strings.HasPrefix(c.Warnings[1], "rc:4: the colon") {
		t.Errorf("%+v, %v", c, err)
	}
}
