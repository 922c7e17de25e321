"""Many samples: the sample sheet, the plan that Nextflow follows, and the overview of the results."""
