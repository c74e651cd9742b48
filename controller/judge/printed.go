package judge

import (
	"regexp"
	"strconv"
	"strings"

	"unhang/session"
)

// What a job prints can tell whether it gets anywhere.

// repeatsItself is true for a heartbeat, such as dots or "waiting for the lock", and false for lines with news.
func repeatsItself(lines []session.Line) bool {
	const leastRepeats = 3
	distinct := map[string]bool{}
	for _, line := range lines {
		distinct[line.Text] = true
	}
	isOnlyDots := len(lines) == 1 && len(lines[0].Text) >= leastRepeats && !strings.ContainsAny(lines[0].Text, "0123456789")
	return isOnlyDots || len(lines) > 0 && leastRepeats*len(distinct) <= len(lines)
}

// A time of day is one number, and no counter.
var number = regexp.MustCompile(`\d+:\d\d:\d\d(\.\d+)?|[-+]?\d+(\.\d*)?([eEdD][-+]?\d+)?`)

// column is one of the numbers in the lines that have the same words.
type column struct {
	words string
	place int
}

// course is how the numbers of a column have moved.
type course struct {
	last         int64
	rises, falls int
}

// countsOn reports whether a counter that rose before a loop began still rises, as that of time steps does.
// The loop's own counter has begun again with each pass.
func countsOn(before, lately []session.Line) bool {
	earlier := coursesOf(before)
	for c, now := range coursesOf(lately) {
		then := earlier[c]
		if then.rises > 0 && then.falls <= 1 && now.falls == 0 && now.last > then.last {
			return true
		}
	}
	return false
}

func coursesOf(lines []session.Line) map[column]course {
	courses := map[column]course{}
	for _, line := range lines {
		words := strings.Join(strings.Fields(number.ReplaceAllString(line.Text, "#")), " ")
		for place, text := range number.FindAllString(line.Text, -1) {
			if value, err := strconv.ParseInt(text, 10, 64); err == nil {
				c, known := courses[column{words, place}]
				courses[column{words, place}] = c.with(value, known)
			}
		}
	}
	return courses
}

func (c course) with(value int64, hasLast bool) course {
	switch {
	case hasLast && value > c.last:
		c.rises++
	case hasLast && value < c.last:
		c.falls++
	}
	c.last = value
	return c
}
