package export

import (
	"fmt"

	"unhang/internal/rankset"
	"unhang/internal/variables"
)

const shownVariables = 500

// valueSections is the variables as the page has them.
type valueSections struct {
	Differing, Others []valueGroup
	Notes             []string
}

// valueGroup is those of one function.
type valueGroup struct {
	Heading string
	Rows    []variables.Variable // with the values that are shown
}

func valueSectionsOf(table variables.Table, suspects rankset.Set) valueSections {
	selected, notes := table.Select(variables.Query{Suspects: suspects}), table.Notes()
	if len(selected) > shownVariables {
		notes = append(notes, fmt.Sprintf("`unhang vars` lists %d more", len(selected)-shownVariables))
		selected = selected[:shownVariables]
	}
	differing, others := variables.SplitByDifference(selected)
	return valueSections{valueGroupsOf(differing, suspects), valueGroupsOf(others, suspects), notes}
}

func valueGroupsOf(list []variables.Variable, suspects rankset.Set) (groups []valueGroup) {
	for _, rows := range variables.ByFunction(list) {
		for i := range rows {
			rows[i].Values = rows[i].Shown(suspects)
		}
		groups = append(groups, valueGroup{rows[0].Heading(), rows})
	}
	return groups
}
