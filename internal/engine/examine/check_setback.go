package examine

import "context"

func init() { onPaper = append(onPaper, checkSetbacks) }

// checkSetbacks finds a conversion that was tried, and taken back.
func checkSetbacks(_ context.Context, c *Case) error {
	for _, setback := range c.Setbacks {
		if finding, ok := setback.Blocks(c.Own); ok {
			c.find(finding)
			break
		}
	}
	return nil
}
