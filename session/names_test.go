package session_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

var loadPackage = sync.OnceValues(func() (*types.Package, error) {
	return importer.ForCompiler(token.NewFileSet(), "source", nil).Import("unhang/session")
})

// publicFace returns the package, and the comments of its types and functions. A method's key is "Job.Events".
func publicFace(t *testing.T) (*types.Package, map[string]string) {
	pkg, err := loadPackage()
	if err != nil {
		t.Fatal(err)
	}
	comments := map[string]string{}
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			switch d := declaration.(type) {
			case *ast.FuncDecl:
				name := d.Name.Name
				if d.Recv != nil {
					name = strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*") + "." + name
				}
				comments[name] = d.Doc.Text()
			case *ast.GenDecl:
				if spec, isType := d.Specs[0].(*ast.TypeSpec); isType {
					comments[spec.Name.Name] = d.Doc.Text()
				}
			}
		}
	}
	return pkg, comments
}

// walk adds to met the types of this module that t leads to, by exported fields and by the methods that count.
func walk(t types.Type, met map[*types.Named]bool, counts func(method string) bool) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		for argument := range t.TypeArgs().Types() {
			walk(argument, met, counts)
		}
		if pkg := t.Obj().Pkg(); met[t] || pkg == nil || !strings.HasPrefix(pkg.Path(), "unhang/") {
			return
		}
		met[t] = true
		walk(t.Underlying(), met, counts)
		for method := range t.Methods() {
			if method.Exported() && counts(t.Obj().Name()+"."+method.Name()) {
				walk(method.Type(), met, counts)
			}
		}
	case *types.Struct:
		for field := range t.Fields() {
			if field.Exported() {
				walk(field.Type(), met, counts)
			}
		}
	case *types.Signature:
		walk(t.Params(), met, counts)
		walk(t.Results(), met, counts)
	case *types.Tuple:
		for variable := range t.Variables() {
			walk(variable.Type(), met, counts)
		}
	case *types.Map:
		walk(t.Key(), met, counts)
		walk(t.Elem(), met, counts)
	case interface{ Elem() types.Type }:
		walk(t.Elem(), met, counts)
	}
}

// hasName reports whether the package has a name for a type, or for a constant's value.
func hasName(pkg *types.Package, wanted types.Object) bool {
	meaning := func(object types.Object) string {
		switch object := object.(type) {
		case *types.TypeName:
			return types.Unalias(object.Type()).String()
		case *types.Const:
			return types.Unalias(object.Type()).String() + " " + object.Val().ExactString()
		}
		return ""
	}
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) && meaning(pkg.Scope().Lookup(name)) == meaning(wanted) {
			return true
		}
	}
	return false
}

func TestAReaderCanNameAllThatItMeets(t *testing.T) {
	pkg, comments := publicFace(t)
	forReaders := func(method string) bool {
		// These two serve the generator of the shim and the writers.
		ownUse := method == "Call.Definition" || method == "Moment.Part"
		return !ownUse && !strings.Contains(comments[method], "Deprecated:")
	}
	met := map[*types.Named]bool{}
	walk(pkg.Scope().Lookup("Open").Type(), met, forReaders)
	if len(met) < 50 {
		t.Fatalf("Open leads to only %d types", len(met))
	}
	for named := range met {
		if !hasName(pkg, named.Obj()) {
			t.Errorf("a reader cannot name the type %s", named)
		}
		if named.Obj().Name() == "Trait" {
			continue // a reader asks for a trait, and is never given one
		}
		home := named.Obj().Pkg().Scope()
		for _, name := range home.Names() {
			constant, isConstant := home.Lookup(name).(*types.Const)
			if isConstant && constant.Exported() && types.Identical(constant.Type(), named) && !hasName(pkg, constant) {
				t.Errorf("a reader cannot name the %s", constant)
			}
		}
	}
}

func TestCommentsListOnlyFieldsAndMethodsThatExist(t *testing.T) {
	pkg, comments := publicFace(t)
	listed := regexp.MustCompile(`(?m)^\t(\w+(, \w+)*)`)
	for name, comment := range comments {
		object, isType := pkg.Scope().Lookup(name).(*types.TypeName)
		if !isType {
			continue
		}
		for _, line := range listed.FindAllStringSubmatch(comment, -1) {
			for member := range strings.SplitSeq(line[1], ", ") {
				if found, _, _ := types.LookupFieldOrMethod(object.Type(), true, pkg, member); found == nil {
					t.Errorf("%s has no %s", name, member)
				}
			}
		}
	}
}
