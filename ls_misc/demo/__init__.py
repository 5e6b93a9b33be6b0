"""A throw-away Label Studio with a project in it, to try ls-misc on."""
