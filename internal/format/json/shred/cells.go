package shred

import "github.com/sluice/sluice/internal/format/json/tape"

// A cellStore has a column's values for some rows. A struct's fields have a cell for each of its own.
type cellStore struct {
	// room is zero where a value is missing, and from used on.
	room []tape.Entry
	used int
	// A new value makes used *after + opens: a field's goes in the last cell of its struct, and any
	// other in a cell of its own.
	after *int
	opens int
	// count is the number of cells, those that are missing included.
	count *int
	// A value of the kind holdsItems keeps itemCount in its End. No value has that kind but in a list or a map.
	itemCount  *int
	holdsItems tape.Kind
	// cells is the first count of room, once complete has been called.
	cells []tape.Entry
}

func (c *cellStore) complete() {
	c.reserve(*c.count)
	c.cells = c.room[:*c.count]
}

func (c *cellStore) reserve(size int) {
	if len(c.room) < size {
		c.room = append(c.room, make([]tape.Entry, size+size/2-len(c.room))...)
	}
}

// sort hands out entries to their columns, up to a number of rows, and returns those that are left.
func (s *Shredder) sort(entries []tape.Entry, rows int) []tape.Entry {
	for _, c := range s.columns {
		clear(c.room[:c.used])
		c.used, c.loaded = 0, false
	}
	s.root.room = s.root.room[:min(rows, cap(s.root.room))]
	for {
		if entries = entries[store(s.byID, entries):]; len(entries) == 0 {
			return nil
		}
		c := s.byID[entries[0].ID()]
		switch place := *c.after + c.opens - 1; {
		case c == s.root && place == rows:
			return entries
		case place >= len(c.room):
			if c.reserve(place + 1); c == s.root {
				c.room = c.room[:min(rows, len(c.room))]
			}
		case !c.yieldsTo(entries[0], place):
			entries = entries[1:]
			for len(entries) > 0 && s.byID[entries[0].ID()].isWithin(c) {
				entries = entries[1:]
			}
		}
	}
}

// store puts entries in their cells, up to one whose cell is lacking or taken, and counts them. Keys may
// be absent and come in any order, so it has no other branch.
func store(byID []*column, entries []tape.Entry) int {
	for i, e := range entries {
		c := byID[e.ID()]
		used, room := *c.after+c.opens, c.room
		if uint(used-1) >= uint(len(room)) || used == c.used {
			return i
		}
		if items := uint32(*c.itemCount); e.Kind() == c.holdsItems {
			e.End = items
		}
		room[used-1], c.used = e, used
	}
	return len(entries)
}

// yieldsTo settles a second value for one field. An exact key wins over a loose one, and a tie is bad.
func (c *column) yieldsTo(e tape.Entry, place int) bool {
	had := c.room[place]
	if had.ID() == c.id && e.ID() == c.looseID {
		return false
	}
	if c.truncate(place); had.ID() != e.ID() {
		return true
	}
	c.room[place], c.used = e.As(repeated), place+1
	return false
}

// truncate empties the cells from a place on, and drops all that they hold.
func (c *column) truncate(place int) {
	if place >= c.used {
		return
	}
	inner := place
	if c.items != nil {
		inner = *c.itemCount
		for _, e := range c.room[place:c.used] {
			if e.Kind() == c.nests {
				inner = min(inner, int(e.End))
			}
		}
	}
	for _, child := range c.children {
		child.truncate(inner)
	}
	clear(c.room[place:c.used])
	c.used = place
}

func (c *column) isWithin(outer *column) bool {
	return c.parent != nil && (c.parent == outer || c.parent.isWithin(outer))
}
