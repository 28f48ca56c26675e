package handlers

import (
	"context"
	"time"

	"github.com/probe-agent/probe-agent/internal/safetext"
)

const (
	// hintTime bounds the search for a hint. A relayed attempt has a second to spare.
	hintTime = 300 * time.Millisecond
	// hintLimit leaves room for the message in a relay's answer.
	hintLimit = 512
)

// clue is what an attempt that was no success leaves for WithHint to follow up.
type clue struct {
	follow func(context.Context) string
}

// WithHint looks for the outcome's hint, for at most hintTime. It is apart from the attempt so that it
// counts in neither its duration nor its result, and so that a caller with no use for a hint pays nothing.
// It must not overlap the handler's next attempt.
func (o Outcome) WithHint(ctx context.Context) Outcome {
	if o.clue != nil && ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, hintTime)
		defer cancel()
		o.Hint = safetext.Shorten(safetext.OneLine(o.clue.follow(ctx)), hintLimit)
	}
	o.clue = nil
	return o
}
