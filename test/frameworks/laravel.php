<?php

// The recipe of docs/frameworks.md, with Laravel's database layer.

use Illuminate\Database\Capsule\Manager;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Query\Expression;
use Illuminate\Database\QueryException;

require 'Illuminate/Database/autoload.php';

class Photo extends Model
{
    public $timestamps = false;
    protected $casts = ['id' => 'string'];
}

function check(string $name, bool $passed): void
{
    echo $passed ? '' : 'not ', "ok $name\n";
}

// What migrate:fresh --drop-views --drop-types does.
function migrate_fresh(string $connection): void
{
    $schema = Manager::schema($connection);
    $schema->dropAllViews();
    $schema->dropAllTables();
    $schema->dropAllTypes();
    $schema->create('photos', function ($table) {
        $table->bigInteger('id')->primary()->default(new Expression('snowflake.snowflake_id()'));
    });
}

$manager = new Manager();
foreach (['default' => 'app', 'beside' => 'in_public'] as $name => $database) {
    $manager->addConnection(['driver' => 'pgsql', 'database' => $database, 'schema' => 'public'], $name);
}
$manager->setAsGlobal();
$manager->bootEloquent();

migrate_fresh('default');
$first = Photo::create();
$stored = Manager::selectOne('SELECT id::text FROM photos')->id;
check('Eloquent has the exact ID, and sends it as a string', $first->toJson() === "{\"id\":\"$stored\"}");
Manager::statement('CREATE VIEW recent AS TABLE photos');
Manager::statement("CREATE TYPE mood AS ENUM ('glad')");
migrate_fresh('default');
check('a fresh migration empties the tables, and IDs go on', Photo::count() === 0 && Photo::create()->id > $first->id);
check('it drops the application\'s types', Manager::selectOne("SELECT to_regtype('mood') AS type")->type === null);

Manager::statement('CREATE DATABASE in_public TEMPLATE extension_in_public');
try {
    migrate_fresh('beside');
} catch (QueryException $error) {
    check('beside the extension it tries to drop its views', str_contains($error->getMessage(), 'view snowflake_'));
}
