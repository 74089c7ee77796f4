# For Spark, on a machine that has no Java or no Maven. See spark_session.py.
name: bergy-jvm
channels:
  - conda-forge
dependencies:
  - openjdk=17
  - maven
