apiVersion: example.com/v1alpha1
kind: Kettle
metadata: {name: office}
spec:
  temp: 80 # for green tea
  owner: ada
