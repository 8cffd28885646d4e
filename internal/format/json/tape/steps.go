package tape

// These bound what a parser remembers. Past them it is slower, and no less right.
const (
	maxNodes      = 1 << 15 // that aren't wanted
	maxSteps      = 1 << 17
	maxListed     = 8 // from one state, past which they go in a table
	maxHashed     = 2 << tableBits
	maxTables     = 1 << 10
	maxStepSize   = 512
	maxOpaqueKeys = 256 // that are told apart in an object that isn't wanted
)

// A node stands for the values at one path. Since it knows what holds it, the parser needs no stack.
type node struct {
	id    ID
	depth int
	// within is the state of its object or array after a comma, and is nil for a row outside any array.
	within *state
	// passing says that it isn't remembered, so that no step may lead to it.
	passing bool

	members map[string]*node
	element *node
	// keys and values are set for an object whose keys are read like values, rather than as part of steps.
	keys, values *node
	asked        bool // the guide has said whether it is a map

	inObject, inArray, after state
	afterMembers             *table
}

type phase uint8

const (
	inObject phase = iota // before a key or }
	inArray               // before an element or ]
	afterValue
	afterKey
)

// A state is a place in a row, just after a value or an opening bracket.
type state struct {
	first *step
	node  *node
	phase phase
	steps uint8
	// table, unless it is nil, has the steps in place of first.
	table *table

	// last is the step to a key that was last seen to be taken. changes counts how often it was another.
	last           *step
	taken, changes int
}

// stepsAt returns the first of the steps that some text might start with.
func (s *state) stepsAt(text []byte) *step {
	if s.table != nil {
		return s.table.buckets[bucketOf(text)]
	}
	return s.first
}

// A value of the size before earns a step 1, and one of another size costs it surprise.
const patience, surprise = 256, 32

// What follows the text of a step.
const (
	scalarFollows = iota
	keyFollows
	nothingFollows // for the text ends with an opening bracket
)

// A step is a text that the general parser has accepted in some state. The assembly knows this
// layout through go_asm.h.
type step struct {
	head    [32]byte // the start of text
	ignored uint32   // the mask of the bytes of head that are past its end
	tag     uint32   // of the entry, less a scalar's kind
	follows uint64
	stride  uint64 // entrySize if the value is wanted, or else 0
	// size is that of the last value, and steady is positive while values mostly keep their size. The
	// kernel then starts on the next step without waiting to hear where the value ends.
	size, steady int64
	text         string
	to           *state
	other        *step // to try if this one doesn't match
	keyed        bool  // its text alone decides its bucket
	// scalarAt, in a table, is the size of a text that fits head and has a colon and then a scalar after it. Otherwise it is -1.
	scalarAt int
}

func newNode(id ID, within *state) *node {
	n := &node{id: id, within: within, depth: 1}
	n.inObject, n.inArray, n.after = state{node: n, phase: inObject}, state{node: n, phase: inArray}, state{node: n, phase: afterValue}
	return n
}

func (p *Parser) newChild(id ID, within *state) *node {
	n := newNode(id, within)
	if n.depth = within.node.depth + 1; id == Skip {
		p.nodes++
		n.passing = p.nodes > maxNodes
	}
	return n
}

func (p *Parser) member(n *node, key []byte) *node {
	child := n.members[string(key)]
	if child != nil {
		return child
	}
	id := Skip
	if n.id != Skip {
		id = p.guide.Member(n.id, key)
	}
	if child = p.newChild(id, &n.inObject); !child.passing {
		if n.members == nil {
			n.members = map[string]*node{}
		}
		n.members[string(key)] = child
	}
	if n.id == Skip && len(n.members) > maxOpaqueKeys {
		p.makeMap(n, Skip, Skip)
	}
	return child
}

func (p *Parser) element(n *node) *node {
	if n.element != nil {
		return n.element
	}
	id := Skip
	if n.id != Skip {
		id = p.guide.Element(n.id)
	}
	child := p.newChild(id, &n.inArray)
	if !child.passing {
		n.element = child
	}
	return child
}

func (p *Parser) isMap(n *node) bool {
	if !n.asked && n.id != Skip {
		n.asked = true
		if keys, values := p.guide.Pairs(n.id); keys != Skip {
			p.makeMap(n, keys, values)
		}
	}
	return n.keys != nil
}

func (p *Parser) makeMap(n *node, keys, values ID) {
	n.keys, n.values, n.members = newNode(keys, &n.inObject), newNode(values, &n.inObject), nil
	n.keys.after.phase, n.values.depth = afterKey, n.depth+1
	n.inObject, n.afterMembers = state{node: n, phase: inObject}, nil
}

// learn remembers that a text leads from one state to a value of a node, unless there is no room.
func (p *Parser) learn(from *state, text []byte, n *node, kind Kind, to *state) {
	if n.passing || from.node.passing || len(text) > maxStepSize || p.steps == maxSteps {
		return
	}
	if from.steps == maxListed && !p.giveTable(from) {
		return
	}
	keyed, last := isKeyed(text), &from.first
	if from.table != nil {
		if last = from.table.chainOf(text, keyed); last == nil {
			return
		}
	}
	for ; *last != nil && (from.table == nil || (*last).keyed == keyed); last = &(*last).other {
		if (*last).text == string(text) {
			return
		}
	}
	s := &step{text: string(text), ignored: ^uint32(0) << len(text), to: to, size: -1, scalarAt: -1, steady: patience, keyed: keyed}
	copy(s.head[:], text)
	if kind == Object || kind == Array {
		s.follows, s.tag = nothingFollows, uint32(kind)
	} else if to.phase == afterKey {
		s.follows = keyFollows
	}
	if n.id != Skip {
		s.stride, s.tag = entrySize, s.tag|tagOf(n.id, 0)
	}
	if p.steps++; from.table != nil {
		from.table.add(s, last)
	} else {
		*last, from.steps = s, from.steps+1
	}
}

// followPortable takes known steps from s at data[at], and adds their entries to out, which it never
// grows. It stops before a step that it doesn't know or whose value is flawed. high says that some
// string may not be ASCII.
func followPortable(s *state, data []byte, at int, out []Entry) (_ *state, end int, entries []Entry, high bool) {
	return walk(s, data, at, out, nil)
}

// walk is followPortable, and shows each step that it takes to watch, unless that is nil.
func walk(s *state, data []byte, at int, out []Entry, watch func(*state, *step)) (_ *state, end int, entries []Entry, high bool) {
	var seen uint64
	for next := s.stepsAt(data[at:]); next != nil && len(out) < cap(out); {
		start := at + len(next.text)
		if start > len(data) || string(data[at:start]) != next.text {
			next = next.other
			continue
		}
		e, after, flaw := Entry{next.tag, uint32(start - 1), 0}, start, none
		if next.follows != nothingFollows {
			e, after, flaw = scanScalar(data, start, &seen)
			e.tag |= next.tag
		}
		if flaw != none || next.follows == keyFollows && !e.Kind().IsString() {
			next = next.other
			continue
		}
		if next.stride != 0 {
			out = append(out, e)
		}
		if watch != nil {
			watch(s, next)
		}
		s, at = next.to, after
		next = s.stepsAt(data[at:])
	}
	return s, at, out, seen&highBits != 0
}
