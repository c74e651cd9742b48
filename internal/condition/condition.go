// Package condition reads and evaluates the condition of a breakpoint, such as `iter == 689 && a[i] > 1e-3`.
// It takes the operators of C, Fortran and Python. Values are numbers, and any but zero is true.
package condition

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Condition is a parsed one.
type Condition struct {
	root  expression
	names []string
}

// Reader returns the value of a variable, a member or an element, as a decimal number.
type Reader func(path string) (number string, err error)

type expression func(Reader) (number, error)

// Names returns the variables that the condition uses, without their members and subscripts.
func (c *Condition) Names() []string { return slices.Clone(c.names) }

// Holds reads only the values that it needs, from left to right. It passes on the Reader's errors.
func (c *Condition) Holds(read Reader) (bool, error) {
	value, err := c.root(read)
	return err == nil && value.isTrue(), err
}

// number keeps an integer exact, which a float64 does only up to 2^53.
type number struct {
	real    float64
	integer int64
	isWhole bool
}

func whole(value int64) number { return number{float64(value), value, true} }

func truth(holds bool) number {
	if holds {
		return whole(1)
	}
	return whole(0)
}

func (n number) isTrue() bool { return n.real != 0 }

func parseNumber(text string) (number, error) {
	if value, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole(value), nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return number{}, fmt.Errorf("%q is no number", text)
	}
	return number{real: value}, nil
}

func compare[T int64 | float64](operator string, a, b T) bool {
	switch operator {
	case "==":
		return a == b
	case "!=":
		return a != b
	case "<":
		return a < b
	case "<=":
		return a <= b
	case ">":
		return a > b
	}
	return a >= b
}

func calculate[T int64 | float64](operator string, a, b T) T {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	}
	return a / b
}

// apply divides integers as C and Fortran do.
func apply(operator string, a, b number) (number, error) {
	bothWhole := a.isWhole && b.isWhole
	switch isComparison := precedences[operator] == comparing; {
	case isComparison && bothWhole:
		return truth(compare(operator, a.integer, b.integer)), nil
	case isComparison:
		return truth(compare(operator, a.real, b.real)), nil
	case bothWhole && b.integer == 0 && (operator == "/" || operator == "%"):
		return number{}, errors.New("it divides by zero")
	case bothWhole && operator == "%":
		return whole(a.integer % b.integer), nil
	case bothWhole:
		return whole(calculate(operator, a.integer, b.integer)), nil
	case operator == "%":
		return number{real: math.Mod(a.real, b.real)}, nil
	}
	return number{real: calculate(operator, a.real, b.real)}, nil
}

func constant(value number) expression {
	return func(Reader) (number, error) { return value, nil }
}

func unary(operand expression, change func(number) number) expression {
	return func(read Reader) (number, error) {
		value, err := operand(read)
		return change(value), err
	}
}

func binary(operator string, left, right expression) expression {
	return func(read Reader) (number, error) {
		a, err := left(read)
		if isDecided := operator == "&&" && !a.isTrue() || operator == "||" && a.isTrue(); isDecided || err != nil {
			return truth(a.isTrue()), err
		}
		b, err := right(read)
		if operator == "&&" || operator == "||" || err != nil {
			return truth(b.isTrue()), err
		}
		return apply(operator, a, b)
	}
}

func not(n number) number { return truth(!n.isTrue()) }

func negative(n number) number { return number{-n.real, -n.integer, n.isWhole} }

func absolute(n number) number {
	if n.real < 0 {
		return negative(n)
	}
	return n
}

func isNaN(n number) number { return truth(math.IsNaN(n.real)) }

// functions are those of one argument.
var functions = map[string]func(number) number{
	"abs": absolute, "fabs": absolute, "std::abs": absolute, "std::fabs": absolute,
	"isnan": isNaN, "std::isnan": isNaN, "ieee_is_nan": isNaN,
}
