package capture

import "errors"

// LoginRefused reports a camera that is being left alone for a long while, lest it lock the account.
func (s Status) LoginRefused() bool { return errors.Is(s.Err, errLogin) }
