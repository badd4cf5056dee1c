"""What a cross will give: phase, places on the genetic map, and the mean and spread of the progeny."""
