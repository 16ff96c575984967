"""Eyes, visits and graders: what a study's rows say together."""
