package main

import "context"

const (
	releases = "examples/teapots/releases/"
	objects  = "examples/teapots/cluster/"
)

func (d *demo) story(ctx context.Context) {
	ref := "oci://" + d.registry + "/apis/teapots"

	d.say("A publisher pushes four releases of the Teapot API, each with two channels.")
	for _, version := range []string{"v1.0.0", "v1.1.0", "v1.2.0", "v2.0.0"} {
		d.crdpm(ctx, 0, "publish", ref, "-f", releases+version+"/apiexport.yaml")
	}
	d.crdpm(ctx, 0, "versions", ref)

	d.say("The cluster's owner says where the API comes from. Two consumers say what they need.")
	extension := d.apply(ctx, objects+"extension.yaml")
	brewer := d.apply(ctx, objects+"brewer.yaml")
	waiter := d.apply(ctx, objects+"waiter.yaml")

	d.say("The controller installs the lowest release that suits both.")
	d.await(ctx, extension, installed("v1.0.0"))
	d.await(ctx, brewer, ready)
	d.await(ctx, waiter, ready)

	d.say("Put the kettle on.")
	teapot := d.apply(ctx, objects+"teapot.yaml")
	d.show(ctx, teapot)

	d.say("The brewer now needs a field. crdpm upgrades just far enough to get it.")
	d.apply(ctx, objects+"brewer-with-timer.yaml")
	d.await(ctx, extension, installed("v1.1.0"))
	d.await(ctx, brewer, ready)
	teapot = d.apply(ctx, objects+"teapot-with-timer.yaml")

	d.say("A newcomer needs a field that no standard release offers together with what the waiter reads.")
	knitter := d.apply(ctx, objects+"knitter.yaml")
	d.await(ctx, knitter, refusedOver("v1alpha1"))

	d.say("Nobody else is affected, and the cluster's owner can see who is in the way.")
	d.await(ctx, extension, installed("v1.1.0"))
	d.await(ctx, waiter, ready)
	d.crdpm(ctx, 1, "plan")

	d.say("The waiter moves on to v1, which resolves the conflict.")
	d.apply(ctx, objects+"waiter-on-v1.yaml")
	d.await(ctx, extension, installed("v2.0.0"))
	d.await(ctx, knitter, ready)
	d.await(ctx, waiter, ready)
	d.crdpm(ctx, 0, "status")

	d.say("Everybody leaves.")
	d.delete(ctx, knitter, brewer, waiter, extension)

	d.say("crdpm never uninstalls, so the tea is still there.")
	d.show(ctx, teapot)
}
