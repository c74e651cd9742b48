package watchdog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/internal/rankset"
)

// parser reads the statements of one file.
type parser struct {
	scanner
	programs []string // of the launch line
	place    string   // "file:line" of the statement

	shared   Config  // what holds for all programs wherever it is written
	defaults Config  // the settings before the first section
	current  *Config // where settings go
	chosen   *Config // the last section that applies, or the defaults
}

// statement is one kind of line.
type statement struct {
	example string
	read    func(*parser) error
}

func lookUpStatement(keyword string) (statement, bool) {
	switch strings.ToLower(keyword) {
	case "timeout":
		return statement{"timeout = 20m", (*parser).timeout}, true
	case "timeout-method":
		return statement{"timeout-method = exact", (*parser).timeoutMethod}, true
	case "exact-timeout":
		return statement{"exact-timeout = yes", (*parser).exactTimeout}, true
	case "rank":
		return statement{"rank = 0-3,7", (*parser).rank}, true
	case "target":
		return statement{"target = *app*", (*parser).target}, true
	case "actions":
		return statement{"actions = stat, kill", (*parser).actions}, true
	case "action":
		return statement{`action NAME = "COMMAND"`, (*parser).action}, true
	case "action-timeout":
		return statement{"action-timeout = 5m", (*parser).actionTimeout}, true
	case "search", "searchpath":
		return statement{"search /path/to/scripts", (*parser).search}, true
	case "own":
		return statement{"own = /opt/solver, libmesh", func(p *parser) error { return p.paths(&p.shared.Ownership.Own) }}, true
	case "library":
		return statement{"library = ~/src/amrex, libmesh", func(p *parser) error { return p.paths(&p.shared.Ownership.Libraries) }}, true
	case "program":
		return statement{"program *app*", (*parser).program}, true
	default:
		return statement{}, false
	}
}

// errMalformed makes a statement answer with its example.
var errMalformed = errors.New("malformed statement")

func parse(name string, data []byte, programs []string) (Config, error) {
	text := decodeText(data)
	if before, _, binary := strings.Cut(text, "\x00"); binary {
		return Config{}, fmt.Errorf("%s:%d: this is not plain text; save the file as UTF-8", name, 1+strings.Count(before, "\n"))
	}
	p := &parser{scanner: scanner{rest: text, line: 1}, programs: programs}
	p.current, p.chosen = &p.defaults, &p.defaults
	for first := true; p.rest != ""; first = false {
		looksOff := p.nextStatement(first)
		if p.place = fmt.Sprintf("%s:%d", name, p.line); looksOff {
			p.warn("this line is in force, since ; only separates statements; start a comment with #")
		}
		if p.rest == "" {
			break
		}
		if err := p.statement(); err != nil {
			return Config{}, fmt.Errorf("%s: %w", p.place, err)
		}
	}
	c := *p.chosen
	if c.Actions == nil {
		c.Actions, c.listedAt = p.defaults.Actions, p.defaults.listedAt
	}
	c.Commands, c.Search, c.Warnings = p.shared.Commands, p.shared.Search, p.shared.Warnings
	c.Ownership = p.shared.Ownership
	return c, nil
}

func (p *parser) warn(text string) { p.shared.Warnings = append(p.shared.Warnings, p.place+": "+text) }

func (p *parser) statement() error {
	keyword, err := p.word()
	if err != nil {
		return err
	}
	kind, known := lookUpStatement(keyword)
	if !known {
		return fmt.Errorf("unknown setting %.40q; the settings are timeout, timeout-method, exact-timeout, "+
			"rank, target, actions, action, action-timeout, search, own, library and program", keyword)
	}
	err = kind.read(p)
	if errors.Is(err, errMalformed) || err == nil && !p.atEnd() && !p.atSetting() {
		return fmt.Errorf("cannot read this %s line; write it like: %s", strings.ToLower(keyword), kind.example)
	}
	return err
}

// atSetting reports whether "KEYWORD =" comes next, which io-watchdog accepts
// on the line of the statement before.
func (p *parser) atSetting() bool {
	ahead := p.scanner
	keyword, _ := ahead.word()
	_, known := lookUpStatement(keyword)
	return known && ahead.at("=")
}

func (p *parser) operand() (string, error) {
	word, err := p.word()
	if err == nil && word == "" {
		return "", errMalformed
	}
	return word, err
}

// value reads "= WORD".
func (p *parser) value() (string, error) {
	if !p.accept("=") {
		return "", errMalformed
	}
	return p.operand()
}

// list reads one or more words, with commas or blanks between them.
func (p *parser) list() ([]string, error) {
	var words []string
	for len(words) == 0 || !p.atEnd() && !p.atSetting() {
		word, err := p.operand()
		if err != nil {
			return nil, err
		}
		words = append(words, word)
		p.accept(",")
	}
	return words, nil
}

// values reads "= LIST".
func (p *parser) values() ([]string, error) {
	if !p.accept("=") {
		return nil, errMalformed
	}
	return p.list()
}

// duration reads "= DURATION", which may be several words, as in "5 min".
func (p *parser) duration() (time.Duration, error) {
	text, err := p.value()
	for err == nil && !p.atEnd() && !p.atSetting() {
		var word string
		word, err = p.operand()
		text += " " + word
	}
	if err != nil {
		return 0, err
	}
	return ParseDuration(text)
}

func (p *parser) timeout() (err error) {
	p.current.IOTimeout, err = p.duration()
	return err
}

func (p *parser) actionTimeout() (err error) {
	p.current.ActionLimit, err = p.duration()
	return err
}

func (p *parser) timeoutMethod() error {
	return p.ignoredChoice("exact", "sloppy")
}

func (p *parser) exactTimeout() error {
	if !p.at("=") {
		return nil
	}
	return p.ignoredChoice("yes", "no", "on", "off", "true", "false", "1", "0")
}

// ignoredChoice only checks the value: a [Watchdog] is always exact.
func (p *parser) ignoredChoice(choices ...string) error {
	text, err := p.value()
	if err == nil && !slices.Contains(choices, strings.ToLower(text)) {
		return fmt.Errorf("%q is not a choice here; write %s or %s", text, choices[0], choices[1])
	}
	return err
}

func (p *parser) rank() error {
	words, err := p.values()
	if err != nil {
		return err
	}
	text := strings.Join(words, ",")
	if p.current.Ranks, err = rankset.Parse(text); err != nil {
		return fmt.Errorf("%q is not a rank or a set of ranks; write it like 0 or 0-3,7", text)
	}
	return nil
}

func (p *parser) target() (err error) {
	if p.current.Target, err = p.value(); err == nil {
		_, err = compileGlob(p.current.Target)
	}
	return err
}

func (p *parser) actions() error {
	words, err := p.values()
	if err != nil {
		return err
	}
	if p.current.listedAt == nil {
		p.current.listedAt = map[string]string{}
	}
	for _, word := range words {
		for _, name := range splitActions(word) {
			if isBuiltin(name) {
				name = strings.ToLower(name)
			}
			p.current.Actions = append(p.current.Actions, name)
			p.current.listedAt[name] = p.place
		}
	}
	return nil
}

// splitActions splits at commas and colons, as io-watchdog does even inside
// quotes, but keeps email:USER@HOST whole.
func splitActions(word string) []string {
	var names []string
	for item := range strings.SplitSeq(word, ",") {
		previous := ""
		for name := range strings.SplitSeq(item, ":") {
			name = strings.TrimSpace(name)
			if strings.EqualFold(previous, emailAction) && strings.Contains(name, "@") {
				names[len(names)-1] = emailAction + ":" + name
			} else if name != "" {
				names = append(names, name)
			}
			previous = name
		}
	}
	return names
}

func (p *parser) action() error {
	name, err := p.operand()
	if err != nil {
		return err
	}
	if !p.accept("=") {
		return errMalformed
	}
	command, err := p.command()
	if err != nil {
		return err
	}
	if command == "" {
		return errMalformed
	}
	if p.shared.Commands == nil {
		p.shared.Commands = map[string]string{}
	}
	p.shared.Commands[strings.ToLower(name)] = command
	return nil
}

func (p *parser) search() error {
	p.accept("=")
	directories, err := p.list()
	for _, directory := range directories {
		p.shared.Search = append(p.shared.Search, expandHome(directory))
	}
	return err
}

func (p *parser) paths(list *[]string) error {
	paths, err := p.values()
	for _, path := range paths {
		*list = append(*list, expandHome(path))
	}
	return err
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	return path
}

// program starts a section. As in io-watchdog it does not inherit the target,
// which names some other program.
func (p *parser) program() error {
	text, err := p.operand()
	if err != nil {
		return err
	}
	if strings.HasSuffix(text, ":") {
		p.warn("the colon is part of the pattern, so this section will hardly apply; leave it out")
	}
	pattern, err := compileGlob(text)
	if err != nil {
		return err
	}
	section := p.defaults
	section.Target, section.Actions, section.listedAt = "", nil, nil
	p.current = &section
	if slices.ContainsFunc(p.programs, pattern.matches) {
		p.chosen = &section
	}
	return nil
}
