package main

import "context"

const fleetFiles = "examples/fleet/"

var fleetMembers = []string{"--member=staging,ring=canary", "--member=eu-1", "--member=us-1"}

func (d *demo) fleetStory(ctx context.Context) {
	d.say("A publisher pushes two releases of the Teapot API, each with two channels.")
	for _, version := range []string{"v1.1.0", "v1.2.0"} {
		d.crdpm(ctx, 0, "publish", "oci://"+d.registry+"/apis/teapots", "-f", releases+version+"/apiexport.yaml")
	}

	d.say("One APIDeployment on the hub brings the experimental channel to every member.")
	d.await(ctx, d.apply(ctx, fleetFiles+"experimental.yaml"), ready)
	d.crdpm(ctx, 0, "fleet", "status")

	d.say("On us-1, somebody uses a field that only that channel has.")
	var teapot *object
	d.on("us-1", func() { teapot = d.apply(ctx, fleetFiles+"teapot.yaml") })

	d.say("The fleet is to move to the standard channel. us-1 says no, before even the canary is changed.")
	d.await(ctx, d.apply(ctx, fleetFiles+"standard.yaml"), refusedOver(".spec.milk"))
	d.crdpm(ctx, 1, "fleet", "status")

	d.say("The next release has that field in standard. It goes to the canary, soaks, and goes on one member at a time.")
	deployment := d.apply(ctx, fleetFiles+"standard-with-milk.yaml")
	d.await(ctx, deployment, func(s status) bool { return s.ready().Reason == "Soaking" || ready(s) })
	d.await(ctx, deployment, installed("v1.2.0"))
	d.crdpm(ctx, 0, "fleet", "status")

	d.say("Deleting the APIDeployment changes no member, so the milk is still there.")
	d.delete(ctx, deployment)
	d.on("us-1", func() { d.show(ctx, teapot) })
}

// on performs steps on a member in place of the hub.
func (d *demo) on(member string, steps func()) {
	hub := d.cluster
	d.cluster = d.members[member]
	steps()
	d.cluster = hub
}
