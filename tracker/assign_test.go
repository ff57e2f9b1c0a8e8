package tracker

import (
	"math"
	"math/rand/v2"
	"testing"
)

// leastCost tries every way to pair the rows with the columns that are not yet taken.
func leastCost(costs [][]float64, taken uint) float64 {
	if len(costs) == 0 {
		return 0
	}
	least := 1 + leastCost(costs[1:], taken)
	for column, cost := range costs[0] {
		if taken&(1<<column) == 0 && cost < 1 {
			least = min(least, cost+leastCost(costs[1:], taken|1<<column))
		}
	}
	return least
}

func TestAssignIsOptimal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		costs, columns := make([][]float64, random.IntN(6)), random.IntN(6)
		for row := range costs {
			for range columns {
				choices := []float64{1.3 * random.Float64(), random.Float64(), 0.5, 0, 1, math.NaN(), math.Inf(1)}
				costs[row] = append(costs[row], choices[random.IntN(len(choices))])
			}
		}
		total, taken := 0.0, map[int]bool{}
		for row, column := range assign(len(costs), columns, func(row, column int) float64 { return costs[row][column] }) {
			switch {
			case column < 0:
				total++
			case taken[column] || !(costs[row][column] < 1):
				t.Fatalf("row %d may not have column %d in %v", row, column, costs)
			default:
				total, taken[column] = total+costs[row][column], true
			}
		}
		if want := leastCost(costs, 0); math.Abs(total-want) > 1e-9 {
			t.Fatalf("the total is %v, and the least is %v, in %v", total, want, costs)
		}
	}
}
