package planted

import "fmt"

const world = "MPI_COMM_WORLD"

func (g *generator) writeProgram() {
	g.raw(g.language.head)
	var setups []func()
	phases := 2 + g.IntN(4)
	for number := range phases {
		g.procedure(fmt.Sprint("phase", number), func() {
			pick(g, g.halo, g.halo, g.reduction, g.reduction, g.solver, g.solver, g.fromRoot, g.someHaveWork, g.exchange, g.toManager, g.inHalves,
				func(tag int) { setups = append(setups, g.persistentHalo(tag)) })(10 * (number + 1))
		})
	}
	g.either("int main(int argc, char **argv) {", "end module\nprogram main\nuse phases")
	g.block(func() {
		g.either("MPI_Init(&argc, &argv);", "call MPI_Init(e)")
		g.call("", "MPI_Comm_set_errhandler(%s, MPI_ERRORS_RETURN)", world)
		g.call("", "MPI_Comm_rank(%s, &me)", world)
		g.call("", "MPI_Comm_size(%s, &np)", world)
		g.call("", "MPI_Comm_split(%s, mod(me, 2), me, &half)", world)
		g.neighbours()
		for _, setup := range setups {
			setup()
		}
		g.steppingLoop(phases)
		g.call("", "%s", pick(g, "MPI_Barrier("+world+")", "MPI_Gather(&x, 1, MPI_DOUBLE, in, 1, MPI_DOUBLE, 0, "+world+")", "global_sum(&x)"))
		g.markIf(g.fault == "leaves the main loop")
		g.either("MPI_Finalize();", "call MPI_Finalize(e)")
	})
	g.either("}", "end program")
}

func (g *generator) neighbours() {
	if isRing := g.IntN(2) == 0; isRing {
		g.set("left = mod(me + np - 1, np)")
		g.set("right = mod(me + 1, np)")
		return
	}
	g.set("left = merge(me - 1, MPI_PROC_NULL, me > 0)")
	g.set("right = merge(me + 1, MPI_PROC_NULL, me < np - 1)")
}

func (g *generator) steppingLoop(phases int) {
	g.loop("step", fmt.Sprint(g.steps), func() {
		if g.plants("leaves the main loop") {
			g.call(g.trigger(), "break")
		}
		for number := range phases {
			g.call("", "phase%d()", number)
			g.markIf(g.fault == "leaves the main loop" && number == 0)
			g.strays()
		}
		if hasMonitor := g.IntN(2) == 0; hasMonitor {
			g.call("mod(step, 4) == 3", "%s", g.sumOf("y"))
		}
		g.call("", "MPI_Allreduce(MPI_IN_PLACE, &y, 1, MPI_DOUBLE, MPI_MIN, %s)", world)
	})
}

// strays are the faults that need no phase.
func (g *generator) strays() {
	for _, stray := range []struct{ kind, call string }{
		{"adds a collective", g.sumOf("x")}, {"exits", "exit(0)"}, {"sleeps for ever", "sleep(10000)"},
	} {
		if g.plants(stray.kind) {
			g.call(g.trigger(), "%s", stray.call)
			g.markIf(true)
		}
	}
}

// sumOf returns a reduction in one of its guises.
func (g *generator) sumOf(variable string) string {
	return fmt.Sprintf(pick(g, "global_sum(&%s)", "global_sum(&%s)", "vector_norm_(&%s)", "MPI_Allreduce(MPI_IN_PLACE, &%s, 1, MPI_DOUBLE, MPI_SUM, "+world+")"), variable)
}

// collective writes one that the guilty rank may skip.
func (g *generator) collective(call string) {
	skips := g.plants("skips a collective")
	g.call(g.unless(skips), "%s", call)
	g.markIf(skips)
}

func (g *generator) unless(isPlanted bool) string {
	if isPlanted {
		return "!(" + g.trigger() + ")"
	}
	return ""
}

// instead gives an argument that is wrong on the guilty rank, in one step.
func (g *generator) instead(isPlanted bool, wrong, right string) string {
	if isPlanted {
		return fmt.Sprintf("merge(%s, %s, %s)", wrong, right, g.trigger())
	}
	return right
}

func (g *generator) reduction(int) {
	for range 1 + g.IntN(3) {
		g.set("x = me")
		g.collective(g.sumOf("x"))
	}
}

// solver ends by a value that all ranks have reduced, so its length varies and a rank that is out of step changes it.
func (g *generator) solver(tag int) {
	hasHalo, sums := g.IntN(3) == 0, 1+g.IntN(2)
	leaves := g.plants("leaves a solver")
	g.loop("it", "40", func() {
		if hasHalo {
			g.call("", "MPI_Sendrecv(&x, 1, MPI_DOUBLE, right, %d, in, 1, MPI_DOUBLE, left, %d, %s, MPI_STATUS_IGNORE)", tag, tag, world)
			g.markIf(leaves)
		}
		for range sums {
			g.set("x = merge(1, 0, it < 4 + mod(step, 3))")
			g.call("", "%s", g.sumOf("x"))
			g.markIf(leaves)
		}
		g.call("x < 0.1", "break")
		if leaves {
			g.call(g.trigger()+" && it == 2", "break")
		}
	})
}

func (g *generator) fromRoot(int) {
	broadcast := func() { g.call("", "MPI_Bcast(&y, 1, MPI_DOUBLE, 0, %s)", world) }
	g.branch("me == 0", broadcast, broadcast)
}

func (g *generator) someHaveWork(int) {
	sum := g.sumOf("x")
	with := func(value string) func() {
		return func() {
			g.set("x = %s", value)
			g.call("", "%s", sum)
		}
	}
	g.branch(pick(g, "mod(me + step, 3) == 0", "me == mod(step, np)", "mod(me * step, 4) < 2"), with("step"), with("0"))
}

func (g *generator) inHalves(int) {
	// A rank that is alone in its half could skip that unnoticed.
	call := "MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_MAX, half)"
	if g.ranks < 6 {
		g.call("", "%s", call)
		return
	}
	g.collective(call)
}

func (g *generator) exchange(int) {
	disagrees := g.plants("sends too little in a v collective")
	g.loop("i", "np", func() {
		g.set("receives[i] = 1 + mod(me + i + step, 4)")
		g.set("sends[i] = %s", g.instead(disagrees, "merge(0, receives[i], i == mod(me + 1, np))", "receives[i]"))
		g.set("places[i] = 8 * i")
	})
	g.call("", "MPI_Alltoallv(out, sends, places, MPI_DOUBLE, in, receives, places, MPI_DOUBLE, %s)", world)
	g.markIf(disagrees)
}

// hasRight is true if the guilty rank has a right neighbour on a line as well as on a ring.
func (g *generator) hasRight() bool { return g.guilty < g.ranks-1 }

// send writes one to the right that may go wrong in several ways.
func (g *generator) send(call string, tag int, request string) {
	can := func(kind string) bool { return g.hasRight() && g.plants(kind) }
	skips, strays, fails, vanishes := can("skips a send"), can("sends to the wrong rank"), can("ignores an error"), can("sends to MPI_PROC_NULL")
	to := g.instead(strays, "mod(me + 2, np)", g.instead(vanishes, "MPI_PROC_NULL", "right"))
	g.call(g.unless(skips), "%s(out, %s, MPI_DOUBLE, %s, %d, %s%s)", call, g.instead(fails, "-1", "4"), to, tag, world, request)
	g.markIf(skips || strays || fails || vanishes)
}

func (g *generator) halo(tag int) {
	strays := g.guilty > 0 && g.plants("receives from the wrong rank")
	g.call("", "MPI_Irecv(in, 4, MPI_DOUBLE, %s, %d, %s, &q[0])", g.instead(strays, "mod(me + 1, np)", "left"), tag, world)
	g.markIf(strays)
	if isBlocking := g.IntN(2) == 0; isBlocking {
		g.send("MPI_Send", tag, "")
		g.call("", "MPI_Wait(&q[0], MPI_STATUS_IGNORE)")
	} else {
		g.set("q[1] = MPI_REQUEST_NULL")
		g.send("MPI_Isend", tag, ", &q[1]")
		g.call("", "MPI_Waitall(2, q, MPI_STATUSES_IGNORE)")
	}
	if bothWays := g.IntN(2) == 0; bothWays {
		g.call("", "MPI_Sendrecv(out, 4, MPI_DOUBLE, left, %d, in, 4, MPI_DOUBLE, right, %d, %s, MPI_STATUS_IGNORE)", tag+1, tag+1, world)
	}
}

// persistentHalo returns what makes its requests.
func (g *generator) persistentHalo(tag int) func() {
	forgets := g.hasRight() && g.plants("never starts a request")
	g.call("", "MPI_Start(&kept[%d])", tag)
	condition := ""
	if forgets {
		condition = g.onNextLine(fmt.Sprint("me != ", g.guilty))
	}
	g.call(condition, "MPI_Start(&kept[%d])", tag+1)
	g.markIf(forgets)
	g.call("", "MPI_Waitall(2, &kept[%d], MPI_STATUSES_IGNORE)", tag)
	return func() {
		g.call("", "MPI_Recv_init(in, 4, MPI_DOUBLE, left, %d, %s, &kept[%d])", tag, world, tag)
		g.call("", "MPI_Send_init(out, 4, MPI_DOUBLE, right, %d, %s, &kept[%d])", tag, world, tag+1)
		g.markIf(forgets)
	}
}

func (g *generator) toManager(tag int) {
	skips := g.guilty > 0 && g.plants("skips a send")
	g.branch("me == 0", func() {
		g.loop("i", "np - 1", func() { g.call("", "MPI_Recv(in, 1, MPI_DOUBLE, i + 1, %d, %s, MPI_STATUS_IGNORE)", tag, world) })
	}, func() {
		g.call(g.unless(skips), "MPI_Send(&x, 1, MPI_DOUBLE, 0, %d, %s)", tag, world)
		g.markIf(skips)
	})
}
