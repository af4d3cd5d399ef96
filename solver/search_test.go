package solver_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/solver"
)

// pigeons returns exports that all require different majors of each other, and have one major too few.
func pigeons(n int) string {
	var text strings.Builder
	for i := range n {
		for hole := 1; hole < n; hole++ {
			fmt.Fprintf(&text, "release pigeon%02d v%d.0.0", i, hole)
			for j := i + 1; j < n; j++ {
				fmt.Fprintf(&text, " ; pigeon%02d constraint=!=%d.0.0", j, hole)
			}
			text.WriteString("\n")
		}
		fmt.Fprintf(&text, "export pigeon%02d\n", i)
	}
	return text.String()
}

func TestAHardProblemGetsNoAnswerRatherThanAWrongOne(t *testing.T) {
	result, err := solver.Solve(parseProblem(pigeons(30) + "need edge/proxy pigeon00"))
	if result != nil || err == nil || !strings.Contains(err.Error(), "too long to search") {
		t.Errorf("got %v, %v", result, err)
	}
}

// The first release of app fails only after 60 free choices, which can be made in 2^60 ways.
func TestADeadEndIsNotWalkedTwice(t *testing.T) {
	text := pigeons(5) + "release app v1.0.0 ; pigeon00 ; free00\nrelease app v2.0.0 ; free00\nexport app\nneed edge/proxy app\n"
	for i := range 60 {
		next := fmt.Sprintf("free%02d", i+1)
		text += fmt.Sprintf("release free%02[1]d v1.0.0 ; %[2]s\nrelease free%02[1]d v2.0.0 ; %[2]s\nexport free%02[1]d\n", i, next)
	}
	result, err := solver.Solve(parseProblem(text + "release free60 v1.0.0\nexport free60"))
	if err != nil {
		t.Fatal(err)
	}
	if got := tell(result); !strings.HasPrefix(got, "app v2.0.0") || len(result.Selected) != 62 {
		t.Errorf("got\n%s", got)
	}
}
