from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("projects", "0007_vocabulary_hash")]

    operations = [
        migrations.AlterField(
            model_name="project", name="require_tests", field=models.BooleanField(default=True)
        ),
    ]
